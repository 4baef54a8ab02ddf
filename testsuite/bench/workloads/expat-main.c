/* Parses one generated document many times. Nearly all of the time goes to expat's loops over
   bytes. */
#include <expat.h>
#include <stdio.h>

enum { ITEMS = 4000, ITEM_BYTES = 256, ROUNDS = 150 };

static char document[ITEMS * ITEM_BYTES];

static void count_text(void *total, const XML_Char *text, int length)
{
    (void)text;
    *(long *)total += length;
}

int main(void)
{
    int size = snprintf(document, ITEM_BYTES, "<list>");
    long total = 0;

    for (int item = 0; item < ITEMS; item++)
        size +=
            snprintf(document + size, ITEM_BYTES,
                     "<item number=\"%d\" kind=\"ordinary\">A line of text that is long enough "
                     "to be typical of prose, with one &amp; in it, and the figure %d.</item>\n",
                     item, item * 7919);
    size += snprintf(document + size, ITEM_BYTES, "</list>");
    for (int round = 0; round < ROUNDS; round++) {
        XML_Parser parser = XML_ParserCreate(NULL);
        XML_SetUserData(parser, &total);
        XML_SetCharacterDataHandler(parser, count_text);
        if (XML_Parse(parser, document, size, 1) != XML_STATUS_OK)
            return 1;
        XML_ParserFree(parser);
    }
    printf("%ld\n", total);
    return 0;
}
