/* Says that the file is fit for BTI, PAC and a guarded control stack. A process that enforces one of
   them refuses a library with any part that does not say so. */
	.pushsection .note.gnu.property, "a"
	.balign 8
	.long 4, 16, 5		/* NT_GNU_PROPERTY_TYPE_0 */
	.asciz "GNU"
	.long 0xc0000000, 4, 7, 0	/* GNU_PROPERTY_AARCH64_FEATURE_1_AND */
	.popsection
