#include "switch/uuid.h"

#include <ctype.h>
#include <string.h>

enum {
    BYTES = 16,
    DIGITS = 2 * BYTES
};

static bool read_digits(const char *text, char digits[DIGITS + 1])
{
    size_t count = 0;
    for (; text && *text && count <= DIGITS; text++)
        if (isxdigit((unsigned char)*text))
            digits[count++] = (char)tolower((unsigned char)*text);
    digits[DIGITS] = '\0';
    return count == DIGITS;
}

// What firmware reports when the maker has set none.
static bool is_placeholder(const char *digits)
{
    return strspn(digits, "0") == DIGITS || strspn(digits, "f") == DIGITS ||
           strcmp(digits + BYTES, "0006000700080009") == 0;
}

Match uuid_compare(const char *of_node, const char *of_bmc, Error *why)
{
    // RFC 4122's, SMBIOS's and IPMI's.
    static const uint8_t orders[][BYTES] = {{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
                                            {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15},
                                            {15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0}};
    char node[DIGITS + 1], bmc[DIGITS + 1];
    bool node_has_one = read_digits(of_node, node) && !is_placeholder(node);
    if (!node_has_one || !read_digits(of_bmc, bmc) || is_placeholder(bmc)) {
        error_set(why, ERROR_FAILED,
                  node_has_one ? "the BMC reports no UUID"
                               : "the node shows no UUID, which only root may read");
        return MATCH_UNSURE;
    }
    for (size_t order = 0; order < COUNT_OF(orders); order++) {
        size_t same = 0;
        while (same < BYTES && memcmp(node + 2 * same, bmc + 2 * orders[order][same], 2) == 0)
            same++;
        if (same == BYTES) {
            error_set(why, ERROR_FAILED, "the BMC reports the node's UUID, %s", of_node);
            return MATCH_YES;
        }
    }
    error_set(why, ERROR_FAILED, "the BMC reports the UUID %s, and the node %s", bmc, node);
    return MATCH_NO;
}
