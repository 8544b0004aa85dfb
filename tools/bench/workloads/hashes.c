/* Tight hashing loops over one buffer: SHA-256, CRC-32 and XXH64. */
#include "common.h"

static uint32_t rotate_right(uint32_t x, int by) { return x >> by | x << (32 - by); }
static uint64_t rotate_left(uint64_t x, int by) { return x << by | x >> (64 - by); }

static const uint32_t ROUND[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};

static void sha256_block(uint32_t state[8], const uint8_t *block) {
    uint32_t w[64];
    for (int i = 0; i < 16; i++, block += 4) w[i] = (uint32_t)block[0] << 24 | block[1] << 16 | block[2] << 8 | block[3];
    for (int i = 16; i < 64; i++) {
        uint32_t s0 = rotate_right(w[i - 15], 7) ^ rotate_right(w[i - 15], 18) ^ w[i - 15] >> 3;
        uint32_t s1 = rotate_right(w[i - 2], 17) ^ rotate_right(w[i - 2], 19) ^ w[i - 2] >> 10;
        w[i] = w[i - 16] + s0 + w[i - 7] + s1;
    }
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
    uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
    for (int i = 0; i < 64; i++) {
        uint32_t s1 = rotate_right(e, 6) ^ rotate_right(e, 11) ^ rotate_right(e, 25);
        uint32_t s0 = rotate_right(a, 2) ^ rotate_right(a, 13) ^ rotate_right(a, 22);
        uint32_t t1 = h + s1 + ((e & f) ^ (~e & g)) + ROUND[i] + w[i];
        uint32_t t2 = s0 + ((a & b) ^ (a & c) ^ (b & c));
        h = g, g = f, f = e, e = d + t1;
        d = c, c = b, b = a, a = t1 + t2;
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d;
    state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

/* The first word of the digest. The length is a multiple of 64. */
static uint32_t sha256(const uint8_t *data, size_t length) {
    uint32_t state[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
    for (size_t at = 0; at < length; at += 64) sha256_block(state, data + at);
    uint8_t padding[64] = {0x80};
    for (int i = 0; i < 8; i++) padding[63 - i] = (uint64_t)length * 8 >> 8 * i;
    sha256_block(state, padding);
    return state[0];
}

static uint32_t crc_table[256];

static void make_crc_table(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++) crc = crc & 1 ? 0xedb88320 ^ crc >> 1 : crc >> 1;
        crc_table[byte] = crc;
    }
}

static uint32_t crc32(const uint8_t *data, size_t length) {
    uint32_t crc = ~0u;
    for (size_t i = 0; i < length; i++) crc = crc_table[(crc ^ data[i]) & 255] ^ crc >> 8;
    return ~crc;
}

static const uint64_t PRIME1 = 0x9e3779b185ebca87, PRIME2 = 0xc2b2ae3d27d4eb4f;
static const uint64_t PRIME3 = 0x165667b19e3779f9, PRIME4 = 0x85ebca77c2b2ae63;

static uint64_t mix(uint64_t lane, uint64_t word) { return rotate_left(lane + word * PRIME2, 31) * PRIME1; }

/* The length is a multiple of 32, and not zero. */
static uint64_t xxh64(const uint8_t *data, size_t length, uint64_t seed) {
    uint64_t lanes[4] = {seed + PRIME1 + PRIME2, seed + PRIME2, seed, seed - PRIME1};
    for (size_t at = 0; at < length; at += 32)
        for (int i = 0; i < 4; i++) {
            uint64_t word;
            memcpy(&word, data + at + 8 * i, sizeof word);
            lanes[i] = mix(lanes[i], word);
        }
    uint64_t hash = rotate_left(lanes[0], 1) + rotate_left(lanes[1], 7) + rotate_left(lanes[2], 12) + rotate_left(lanes[3], 18);
    for (int i = 0; i < 4; i++) hash = (hash ^ mix(0, lanes[i])) * PRIME1 + PRIME4;
    hash += length;
    hash = (hash ^ hash >> 33) * PRIME2;
    hash = (hash ^ hash >> 29) * PRIME3;
    return hash ^ hash >> 32;
}

int main(int argc, char **argv) {
    static uint8_t data[1 << 16];
    make_crc_table();
    CHECK(crc32((const uint8_t *)"123456789", 9) == 0xcbf43926);
    CHECK(sha256(data, 0) == 0xe3b0c442);
    for (size_t i = 0; i < sizeof data; i++) data[i] = next_random();

    uint32_t sha = 0, crc = 0;
    uint64_t xxh = 0;
    for (int rounds = 6 * size_argument(argc, argv); rounds--;) {
        data[next_random() % sizeof data]++;
        sha ^= sha256(data, sizeof data);
        crc ^= crc32(data, sizeof data);
        /* XXH64 is much the quickest, so it runs more often. */
        for (int i = 0; i < 24; i++) xxh = xxh64(data, sizeof data, xxh);
    }
    printf("%08x %08x %016llx\n", sha, crc, (unsigned long long)xxh);
}
