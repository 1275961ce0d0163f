// Plain loops, which compilers vectorize for each instruction set.
#include "cpu/kernels/sort.h"

#include "cpu/simd/simd.h"
#include "math/order.h"

// Up to here, comparing all pairs is faster than counting digits.
#define MOST_RANKED (16 + 6 * LT_LANES)

enum { DIGITS = 4, RADIX = 256 };

LT_INLINE int32_t key_of(float value, int32_t sign) {
    const int32_t bits = lt_float_bits(value);
    return sign * LT_SORT_KEY(bits);
}

LT_INLINE lt_sort_item item_of(int32_t key, int64_t index) {
    return key * ((int64_t)1 << 32) + index;
}

LT_INLINE unsigned digit_of(lt_sort_item item, int digit) {
    return (unsigned)(((uint64_t)item ^ (uint64_t)1 << 63) >> (32 + 8 * digit)) % RADIX;
}

static void sort_by_rank(lt_sort_item *items, lt_sort_item *spare, int64_t count) {
    memcpy(spare, items, (size_t)count * sizeof *items);
    enum { TOGETHER = 16 };
    for (int64_t first = 0; first < count; first += TOGETHER) {
        lt_sort_item own[TOGETHER] = {0};
        int64_t places[TOGETHER] = {0};
        const int64_t n = lt_min(TOGETHER, count - first);
        memcpy(own, spare + first, (size_t)n * sizeof *own);
        for (int64_t other = 0; other < count; other++) {
#pragma GCC unroll 1
            for (int i = 0; i < TOGETHER; i++) {
                places[i] += spare[other] < own[i];
            }
        }
        for (int64_t i = 0; i < n; i++) {
            items[places[i]] = own[i];
        }
    }
}

// Equal keys come in the order of their indices, and stay so.
static void sort_by_digits(lt_sort_item *items, lt_sort_item *spare, int64_t count) {
    uint32_t places[DIGITS][RADIX] = {0};
    for (int64_t i = 0; i < count; i++) {
        for (int digit = 0; digit < DIGITS; digit++) {
            places[digit][digit_of(items[i], digit)]++;
        }
    }
    uint32_t totals[DIGITS] = {0};
    for (int value = 0; value < RADIX; value++) {
        for (int digit = 0; digit < DIGITS; digit++) {
            totals[digit] += places[digit][value];
            places[digit][value] = totals[digit] - places[digit][value];
        }
    }
    for (int digit = 0; digit < DIGITS; digit++) {
        const lt_sort_item *from = digit % 2 ? spare : items;
        lt_sort_item *to = digit % 2 ? items : spare;
        for (int64_t i = 0; i < count; i++) {
            to[places[digit][digit_of(from[i], digit)]++] = from[i];
        }
    }
}

static void sort_items(lt_sort_item *items, lt_sort_item *spare, int64_t count) {
    (count <= MOST_RANKED ? sort_by_rank : sort_by_digits)(items, spare, count);
}

static const lt_sort_item *sort(const float *row, int64_t length, int64_t wanted, bool descending,
                                lt_sort_item *items) {
    const int32_t sign = descending ? -1 : 1;
    const int64_t room = lt_sort_room(length, wanted);
    for (int64_t i = 0; i < room; i++) {
        items[i] = item_of(key_of(row[i], sign), i);
    }
    sort_items(items, items + room, room);
    // Only a key before the last one wanted can still be a candidate, and most groups have none.
    int64_t count = wanted;
    for (int64_t first = room; first < length; first += LT_SORT_GROUP) {
        const int64_t end = lt_min(first + LT_SORT_GROUP, length);
        int32_t least = INT32_MAX;
        for (int64_t i = first; i < end; i++) {
            const int32_t key = key_of(row[i], sign);
            least = key < least ? key : least;
        }
        for (int64_t i = first; item_of(least, first) < items[wanted - 1] && i < end; i++) {
            items[count] = item_of(key_of(row[i], sign), i);
            count += items[count] < items[wanted - 1];
        }
        if (count + LT_SORT_GROUP > room || (end == length && count > wanted)) {
            sort_items(items, items + room, count);
            count = wanted;
        }
    }
    return items;
}

const struct lt_sort_kernels LT_FOR_ISA(lt_sort_kernels) = {sort};
