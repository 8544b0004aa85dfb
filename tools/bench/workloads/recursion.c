/* Plain recursion, where the calls are most of the work. */
#include "common.h"

static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

static int ackermann(int m, int n) {
    if (m == 0) return n + 1;
    if (n == 0) return ackermann(m - 1, 1);
    return ackermann(m - 1, ackermann(m, n - 1));
}

static int takeuchi(int x, int y, int z) {
    if (y >= x) return z;
    return takeuchi(takeuchi(x - 1, y, z), takeuchi(y - 1, z, x), takeuchi(z - 1, x, y));
}

/* In how many ways the rest of a board can be filled with queens. Each mask has a bit for each column. */
static int queens(unsigned board, unsigned taken, unsigned left, unsigned right) {
    if (taken == board) return 1;
    int ways = 0;
    for (unsigned open = board & ~(taken | left | right); open; open &= open - 1) {
        unsigned column = open & -open;
        ways += queens(board, taken | column, (left | column) << 1, (right | column) >> 1);
    }
    return ways;
}

typedef struct Node { struct Node *left, *right; uint32_t key; } Node;

static Node *insert(Node *tree, Node *node) {
    if (!tree) return node;
    if (node->key < tree->key) tree->left = insert(tree->left, node);
    else tree->right = insert(tree->right, node);
    return tree;
}

static int height(const Node *tree) {
    if (!tree) return 0;
    int left = height(tree->left), right = height(tree->right);
    return 1 + (left > right ? left : right);
}

int main(int argc, char **argv) {
    enum { NODES = 4000 };
    static Node nodes[NODES];
    uint32_t sum = 0;
    /* The arguments change from round to round, so that no call can leave the loop. */
    for (int round = 0, rounds = size_argument(argc, argv); round < rounds; round++) {
        sum = sum * 31 + fibonacci(28 + round % 2);
        sum = sum * 31 + ackermann(2, 300 + round % 50);
        sum = sum * 31 + takeuchi(20 + round % 2, 13, 6);
        sum = sum * 31 + queens((1u << (9 + round % 2)) - 1, 0, 0, 0);
        Node *tree = NULL;
        for (int i = 0; i < NODES; i++) {
            nodes[i] = (Node){.key = next_random()};
            tree = insert(tree, &nodes[i]);
        }
        sum = sum * 31 + height(tree);
    }
    printf("%08x\n", sum);
}
