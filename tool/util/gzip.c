#include "gzip.h"

#include "lib/base/system.h"

static uint32_t crc32_of(const unsigned char *data, size_t size)
{
    uint32_t table[256], crc = UINT32_MAX;

    for (uint32_t byte = 0; byte < COUNT_OF(table); byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xedb88320 : 0);
    }
    for (size_t i = 0; i < size; i++)
        crc = table[(crc ^ data[i]) & 0xff] ^ crc >> 8;
    return ~crc;
}

static void write_little_endian(FILE *out, uint64_t value, int bytes)
{
    for (int i = 0; i < bytes; i++)
        fputc((int)(value >> 8 * i & 0xff), out);
}

void write_gzip(FILE *out, const unsigned char *data, size_t size)
{
    enum { DEFLATE = 8, UNIX = 3 };
    static const unsigned char header[10] = {0x1f, 0x8b, DEFLATE, [9] = UNIX};
    size_t done = 0;

    fwrite(header, 1, sizeof header, out);
    do {
        size_t length = min_of(size - done, UINT16_MAX);
        bool is_last = done + length == size;
        fputc(is_last, out);
        write_little_endian(out, length, 2);
        write_little_endian(out, ~length, 2);
        fwrite(data + done, 1, length, out);
        done += length;
    } while (done < size);
    write_little_endian(out, crc32_of(data, size), 4);
    write_little_endian(out, size, 4);
}
