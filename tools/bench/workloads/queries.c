/* SQLite with many kinds of statement, one after another. Each takes paths through its interpreter that none before took. */
#include "database.h"

static const char *const STATEMENTS[] = {
    "CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT NOT NULL, city TEXT COLLATE NOCASE, boss INT, spent INT DEFAULT 0)",
    "CREATE TABLE product(code TEXT PRIMARY KEY, price INT CHECK (price > 0), weight REAL, details TEXT) WITHOUT ROWID",
    "CREATE TABLE sale(id INTEGER PRIMARY KEY, customer INT REFERENCES customer ON DELETE CASCADE, code TEXT, amount INT, day TEXT)",
    "CREATE TABLE stock(code TEXT UNIQUE, sold INT)",
    "CREATE TABLE audit(sale INT, change INT)",
    "CREATE INDEX by_customer ON sale(customer, day)",
    "PRAGMA foreign_keys = ON",

    "INSERT INTO customer(id, name, city, boss) SELECT i, printf('%c%x son', char(65 + i % 26), i * 40503 % 65521),"
    "  iif(i % 2, 'Town', 'TOWN') || (i * 31 % 97), nullif(i / 3, 0) FROM number WHERE i <= (SELECT max(i) / 4 FROM number)",
    "INSERT INTO product SELECT 'P' || i, 1 + i * 7919 % 500, i % 80 / 4.0,"
    "  json_object('colour', i % 7, 'tags', json_array(i % 3, i % 5, i % 11)) FROM number WHERE i <= (SELECT max(i) / 8 FROM number)",
    "INSERT INTO sale SELECT i, 1 + i * 104729 % (SELECT count(*) FROM customer), 'P' || (1 + i * 613 % (SELECT count(*) FROM product)),"
    "  1 + i % 9, date('2020-01-01', '+' || (i * 37 % 1500) || ' days') FROM number",
    "CREATE INDEX by_code ON sale(code)",
    "CREATE INDEX by_boss ON customer(boss) WHERE boss IS NOT NULL",
    "CREATE INDEX by_name ON customer(lower(name))",
    "CREATE VIEW bill AS SELECT sale.id, customer, day, amount * price AS total FROM sale JOIN product USING (code)",
    "ANALYZE",

    "SELECT count(*), sum(total), max(total) FROM bill WHERE day BETWEEN '2021' AND '2023'",
    "SELECT lower(city), sum(total) FROM bill JOIN customer ON customer.id = customer GROUP BY city HAVING count(*) > 1"
    "  ORDER BY 2 DESC, 1 LIMIT 2",
    "SELECT count(*) FROM customer LEFT JOIN sale ON customer = customer.id AND amount > 7 WHERE sale.id IS NULL",
    "SELECT count(*) FROM product WHERE EXISTS (SELECT 1 FROM sale WHERE sale.code = product.code AND amount = 9)",
    "SELECT count(*) FROM sale WHERE customer IN (SELECT id FROM customer WHERE name GLOB '[A-F]*3*') OR code = 'P7'",
    "SELECT sum(place * total % 1000), max(running) FROM (SELECT total, rank() OVER (PARTITION BY customer ORDER BY total) AS place,"
    "  sum(total) OVER (ORDER BY id ROWS 5 PRECEDING) AS running FROM bill)",
    "WITH RECURSIVE staff(id, depth) AS (SELECT 1, 0 UNION ALL SELECT customer.id, depth + 1 FROM customer JOIN staff ON boss = staff.id)"
    "  SELECT count(*), max(depth) FROM staff",
    "SELECT count(*) FROM (SELECT customer FROM sale WHERE amount < 4 UNION SELECT boss FROM customer"
    "  EXCEPT SELECT id FROM customer WHERE id % 5 = 0 INTERSECT SELECT i FROM number)",
    "SELECT strftime('%Y-%m', day) AS month, count(DISTINCT code) FROM sale GROUP BY month ORDER BY 2 DESC, 1 LIMIT 2",
    "SELECT sum(length(replace(upper(name), 'SON', hex(id))) + instr(name, 'a') + unicode(substr(trim(name), 2))) FROM customer",
    "SELECT sum(tag.value * (details ->> 'colour')) FROM product, json_each(details, '$.tags') AS tag",
    "SELECT round(avg(CASE WHEN weight < 5 THEN weight * 2 WHEN weight < 15 THEN abs(weight - 10) ELSE price / 8.0 END), 3) FROM product",
    "SELECT max(length(codes)) FROM (SELECT group_concat(code) AS codes FROM sale GROUP BY customer)",

    "INSERT INTO stock SELECT code, amount FROM sale WHERE true ON CONFLICT (code) DO UPDATE SET sold = sold + excluded.sold",
    "CREATE TRIGGER changed AFTER UPDATE OF amount ON sale BEGIN INSERT INTO audit VALUES (new.id, new.amount - old.amount); END",
    "UPDATE sale SET amount = amount << 1 | 1 WHERE day LIKE '%-0_-1%'",
    "UPDATE customer SET spent = owed.total FROM (SELECT customer, sum(total) AS total FROM bill GROUP BY 1) AS owed"
    "  WHERE owed.customer = customer.id",
    "SAVEPOINT trial",
    "DELETE FROM sale WHERE amount % 2 = 0",
    "ROLLBACK TO trial",
    "RELEASE trial",
    "REPLACE INTO stock SELECT code, coalesce(nullif(price % 4, 0), -1) FROM product WHERE weight > 12",
    "DELETE FROM customer WHERE spent % 7 = 0",
    "ALTER TABLE product ADD COLUMN heavy AS (weight > 10)",
    "SELECT count(*) FILTER (WHERE heavy), sum(sold), (SELECT sum(change) FROM audit), (SELECT count(*) FROM sale)"
    "  FROM product NATURAL JOIN stock",
    "REINDEX",
    "PRAGMA integrity_check",
};

static void run(sqlite3 *db, const char *statement) {
    if (sqlite3_exec(db, statement, print_row, NULL, NULL) == SQLITE_OK) return;
    printf("%s: %s\n", statement, sqlite3_errmsg(db));
    exit(1);
}

int main(int argc, char **argv) {
    sqlite3 *db;
    sqlite3_stmt *insert;
    CHECK(sqlite3_open(":memory:", &db) == SQLITE_OK);
    run(db, "CREATE TABLE number(i INTEGER PRIMARY KEY); BEGIN");
    CHECK(sqlite3_prepare_v2(db, "INSERT INTO number VALUES (?)", -1, &insert, NULL) == SQLITE_OK);
    for (int i = 1, rows = 200 * size_argument(argc, argv); i <= rows; i++) {
        sqlite3_bind_int(insert, 1, i);
        CHECK(sqlite3_step(insert) == SQLITE_DONE);
        sqlite3_reset(insert);
    }
    sqlite3_finalize(insert);
    run(db, "COMMIT");
    for (size_t i = 0; i < sizeof STATEMENTS / sizeof *STATEMENTS; i++) run(db, STATEMENTS[i]);
}
