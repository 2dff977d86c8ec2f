-- The eight tables of TPC-H: psql --set=scale=1 --file=data.sql
-- The schema, the sizes and the distributions are those of the TPC's specification. The values are
-- not those of its generator, but are the same every time.

\ir ../draw.sql

SELECT round(10000 * :scale) AS suppliers, round(200000 * :scale) AS parts,
       round(150000 * :scale) AS customers, round(1500000 * :scale) AS orders,
       greatest(round(1000 * :scale), 1) AS clerks \gset

CREATE FUNCTION pg_temp.within(id bigint, stream int, low int, high int) RETURNS int IMMUTABLE
    RETURN low + pg_temp.draw(id, stream, high - low + 1);

CREATE FUNCTION pg_temp.one_of(id bigint, stream int, choices text[]) RETURNS text IMMUTABLE
    RETURN choices[1 + pg_temp.draw(id, stream, cardinality(choices))];

-- Every comment is a stretch of one long text.
SELECT convert_to(string_agg(pg_temp.one_of(n, 0, string_to_array(
           'about above accounts across after against along among are around blithely bold boost '
           'cajole carefully deposits dolphins even excuses express final fluffily foxes furiously '
           'haggle ideas instructions integrate ironic nag packages pending platelets quickly quiet '
           'regular requests silent sleep slyly special the theodolites to unusual use wake', ' ')),
                             ' ' ORDER BY n), 'UTF8') AS prose
FROM generate_series(1, 200000) AS n \gset

CREATE FUNCTION pg_temp.remark(id bigint, stream int, shortest int, longest int) RETURNS text STABLE
    RETURN convert_from(substr(:'prose'::bytea, pg_temp.within(id, stream, 1, 1000000),
                               pg_temp.within(id, stream + 100, shortest, longest)), 'UTF8');

CREATE FUNCTION pg_temp.address(id bigint, stream int) RETURNS text IMMUTABLE
    RETURN left(encode(sha256(int8send(id * 100 + stream)), 'base64'),
                pg_temp.within(id, stream, 10, 40));

CREATE FUNCTION pg_temp.phone(id bigint, stream int, nation int) RETURNS text STABLE
    RETURN concat_ws('-', nation + 10, pg_temp.within(id, stream, 100, 999),
                     pg_temp.within(id, stream + 100, 100, 999),
                     pg_temp.within(id, stream + 200, 1000, 9999));

CREATE FUNCTION pg_temp.numbered(prefix text, number int) RETURNS text IMMUTABLE
    RETURN prefix || '#' || lpad(number::text, 9, '0');

CREATE FUNCTION pg_temp.price(part int) RETURNS numeric IMMUTABLE
    RETURN (90000 + part / 10 % 20001 + 100 * (part % 1000)) * 0.01;

-- Each part has four, numbered from 0.
CREATE FUNCTION pg_temp.supplier_of(part int, number int) RETURNS int IMMUTABLE
    RETURN (part + number * (:suppliers / 4 + (part - 1) / :suppliers % (:suppliers / 12)))
           % :suppliers + 1;

CREATE TABLE region (r_regionkey int NOT NULL, r_name char(25) NOT NULL, r_comment varchar(152));
INSERT INTO region
SELECT n - 1, name, pg_temp.remark(n, 1, 31, 115)
FROM unnest('{AFRICA,AMERICA,ASIA,EUROPE,MIDDLE EAST}'::text[]) WITH ORDINALITY AS r (name, n);

CREATE TABLE nation (n_nationkey int NOT NULL, n_name char(25) NOT NULL, n_regionkey int NOT NULL,
                     n_comment varchar(152));
INSERT INTO nation
SELECT n - 1, name, region, pg_temp.remark(n, 2, 31, 114)
FROM unnest('{ALGERIA,ARGENTINA,BRAZIL,CANADA,EGYPT,ETHIOPIA,FRANCE,GERMANY,INDIA,INDONESIA,IRAN,
              IRAQ,JAPAN,JORDAN,KENYA,MOROCCO,MOZAMBIQUE,PERU,CHINA,ROMANIA,SAUDI ARABIA,VIETNAM,
              RUSSIA,UNITED KINGDOM,UNITED STATES}'::text[],
            '{0,1,1,1,4,0,3,3,2,2,4,4,2,4,0,0,0,1,2,3,4,2,3,3,1}'::int[])
     WITH ORDINALITY AS r (name, region, n);

CREATE TABLE supplier (
    s_suppkey int NOT NULL, s_name char(25) NOT NULL, s_address varchar(40) NOT NULL,
    s_nationkey int NOT NULL, s_phone char(15) NOT NULL, s_acctbal numeric(15, 2) NOT NULL,
    s_comment varchar(101) NOT NULL);
INSERT INTO supplier
SELECT n, pg_temp.numbered('Supplier', n), pg_temp.address(n, 3), nation,
       pg_temp.phone(n, 4, nation), pg_temp.within(n, 5, -99999, 999999) * 0.01,
       CASE n % 2000 WHEN 358 THEN 'Customer ' || pg_temp.remark(n, 6, 6, 81) || 'Complaints'
                     WHEN 804 THEN 'Customer ' || pg_temp.remark(n, 6, 6, 81) || 'Recommends'
                     ELSE pg_temp.remark(n, 6, 25, 100) END
FROM generate_series(1, :suppliers) AS n, pg_temp.draw(n, 7, 25) AS nation;

CREATE TABLE part (
    p_partkey int NOT NULL, p_name varchar(55) NOT NULL, p_mfgr char(25) NOT NULL,
    p_brand char(10) NOT NULL, p_type varchar(25) NOT NULL, p_size int NOT NULL,
    p_container char(10) NOT NULL, p_retailprice numeric(15, 2) NOT NULL,
    p_comment varchar(23) NOT NULL);
INSERT INTO part
SELECT n,
       (SELECT string_agg(pg_temp.one_of(n * 5 + word, 8, string_to_array(
            'almond antique aquamarine azure beige bisque black blanched blue blush brown burlywood '
            'burnished chartreuse chiffon chocolate coral cornflower cornsilk cream cyan dark deep '
            'dim dodger drab firebrick floral forest frosted gainsboro ghost goldenrod green grey '
            'honeydew hot indian ivory khaki lace lavender lawn lemon light lime linen magenta '
            'maroon medium metallic midnight mint misty moccasin navajo navy olive orange orchid '
            'pale papaya peach peru pink plum powder puff purple red rose rosy royal saddle salmon '
            'sandy seashell sienna sky slate smoke snow spring steel tan thistle tomato turquoise '
            'violet wheat white yellow', ' ')), ' ')
        FROM generate_series(0, 4) AS word),
       'Manufacturer#' || maker, 'Brand#' || maker || pg_temp.within(n, 9, 1, 5),
       concat_ws(' ', pg_temp.one_of(n, 10, '{STANDARD,SMALL,MEDIUM,LARGE,ECONOMY,PROMO}'),
                 pg_temp.one_of(n, 11, '{ANODIZED,BURNISHED,PLATED,POLISHED,BRUSHED}'),
                 pg_temp.one_of(n, 12, '{TIN,NICKEL,BRASS,STEEL,COPPER}')),
       pg_temp.within(n, 13, 1, 50),
       concat_ws(' ', pg_temp.one_of(n, 14, '{SM,LG,MED,JUMBO,WRAP}'),
                 pg_temp.one_of(n, 15, '{CASE,BOX,BAG,JAR,PKG,PACK,CAN,DRUM}')),
       pg_temp.price(n), pg_temp.remark(n, 16, 5, 22)
FROM generate_series(1, :parts) AS n, pg_temp.within(n, 17, 1, 5) AS maker;

CREATE TABLE partsupp (
    ps_partkey int NOT NULL, ps_suppkey int NOT NULL, ps_availqty int NOT NULL,
    ps_supplycost numeric(15, 2) NOT NULL, ps_comment varchar(199) NOT NULL);
INSERT INTO partsupp
SELECT n / 4, pg_temp.supplier_of(n / 4, n % 4), pg_temp.within(n, 18, 1, 9999),
       pg_temp.within(n, 19, 100, 100000) * 0.01, pg_temp.remark(n, 20, 49, 198)
FROM generate_series(4, 4 * :parts + 3) AS n;

CREATE TABLE customer (
    c_custkey int NOT NULL, c_name varchar(25) NOT NULL, c_address varchar(40) NOT NULL,
    c_nationkey int NOT NULL, c_phone char(15) NOT NULL, c_acctbal numeric(15, 2) NOT NULL,
    c_mktsegment char(10) NOT NULL, c_comment varchar(117) NOT NULL);
INSERT INTO customer
SELECT n, pg_temp.numbered('Customer', n), pg_temp.address(n, 21), nation,
       pg_temp.phone(n, 22, nation), pg_temp.within(n, 23, -99999, 999999) * 0.01,
       pg_temp.one_of(n, 24, '{AUTOMOBILE,BUILDING,FURNITURE,MACHINERY,HOUSEHOLD}'),
       pg_temp.remark(n, 25, 29, 116)
FROM generate_series(1, :customers) AS n, pg_temp.draw(n, 26, 25) AS nation;

CREATE FUNCTION pg_temp.ordered_on(orderkey int) RETURNS date IMMUTABLE
    RETURN date '1992-01-01' + pg_temp.draw(orderkey, 27, date '1998-08-03' - date '1992-01-01');

-- Orders use the first 8 of every 32 keys.
CREATE TABLE lineitem (
    l_orderkey int NOT NULL, l_partkey int NOT NULL, l_suppkey int NOT NULL,
    l_linenumber int NOT NULL, l_quantity numeric(15, 2) NOT NULL,
    l_extendedprice numeric(15, 2) NOT NULL, l_discount numeric(15, 2) NOT NULL,
    l_tax numeric(15, 2) NOT NULL, l_returnflag char(1) NOT NULL, l_linestatus char(1) NOT NULL,
    l_shipdate date NOT NULL, l_commitdate date NOT NULL, l_receiptdate date NOT NULL,
    l_shipinstruct char(25) NOT NULL, l_shipmode char(10) NOT NULL, l_comment varchar(44) NOT NULL);
INSERT INTO lineitem
SELECT id / 8, part, pg_temp.supplier_of(part, pg_temp.draw(id, 28, 4)), id % 8, quantity,
       quantity * pg_temp.price(part), pg_temp.draw(id, 29, 11) * 0.01,
       pg_temp.draw(id, 30, 9) * 0.01,
       CASE WHEN shipped + in_transit > '1995-06-17' THEN 'N'
            ELSE pg_temp.one_of(id, 31, '{R,A}') END,
       CASE WHEN shipped > '1995-06-17' THEN 'O' ELSE 'F' END,
       shipped, pg_temp.ordered_on((id / 8)::int) + pg_temp.within(id, 32, 30, 90),
       shipped + in_transit,
       pg_temp.one_of(id, 33, '{DELIVER IN PERSON,COLLECT COD,NONE,TAKE BACK RETURN}'),
       pg_temp.one_of(id, 34, '{REG AIR,AIR,RAIL,SHIP,TRUCK,MAIL,FOB}'),
       pg_temp.remark(id, 35, 10, 43)
FROM (SELECT id, pg_temp.within(id, 36, 1, :parts) AS part,
             pg_temp.within(id, 37, 1, 50) AS quantity,
             pg_temp.ordered_on((id / 8)::int) + pg_temp.within(id, 38, 1, 121) AS shipped,
             pg_temp.within(id, 39, 1, 30) AS in_transit
      FROM (SELECT (n / 8 * 32 + n % 8) * 8::bigint
                   + generate_series(1, pg_temp.within(n, 40, 1, 7)) AS id
            FROM generate_series(1, :orders) AS n) AS ids) AS lines;

-- Every third customer has none.
CREATE TABLE orders (
    o_orderkey int NOT NULL, o_custkey int NOT NULL, o_orderstatus char(1) NOT NULL,
    o_totalprice numeric(15, 2) NOT NULL, o_orderdate date NOT NULL,
    o_orderpriority char(15) NOT NULL, o_clerk char(15) NOT NULL, o_shippriority int NOT NULL,
    o_comment varchar(79) NOT NULL);
INSERT INTO orders
SELECT l_orderkey, pg_temp.draw(l_orderkey, 41, :customers * 2 / 3) * 3 / 2 + 1,
       CASE WHEN min(l_linestatus) = max(l_linestatus) THEN min(l_linestatus) ELSE 'P' END,
       sum(l_extendedprice * (1 + l_tax) * (1 - l_discount)), pg_temp.ordered_on(l_orderkey),
       pg_temp.one_of(l_orderkey, 42, '{1-URGENT,2-HIGH,3-MEDIUM,4-NOT SPECIFIED,5-LOW}'),
       pg_temp.numbered('Clerk', pg_temp.within(l_orderkey, 43, 1, :clerks)), 0,
       pg_temp.remark(l_orderkey, 44, 19, 78)
FROM lineitem GROUP BY l_orderkey ORDER BY l_orderkey;

ALTER TABLE region ADD PRIMARY KEY (r_regionkey);
ALTER TABLE nation ADD PRIMARY KEY (n_nationkey), ADD FOREIGN KEY (n_regionkey) REFERENCES region;
ALTER TABLE supplier ADD PRIMARY KEY (s_suppkey), ADD FOREIGN KEY (s_nationkey) REFERENCES nation;
ALTER TABLE part ADD PRIMARY KEY (p_partkey);
ALTER TABLE partsupp ADD PRIMARY KEY (ps_partkey, ps_suppkey),
    ADD FOREIGN KEY (ps_partkey) REFERENCES part, ADD FOREIGN KEY (ps_suppkey) REFERENCES supplier;
ALTER TABLE customer ADD PRIMARY KEY (c_custkey), ADD FOREIGN KEY (c_nationkey) REFERENCES nation;
ALTER TABLE orders ADD PRIMARY KEY (o_orderkey), ADD FOREIGN KEY (o_custkey) REFERENCES customer;
ALTER TABLE lineitem ADD PRIMARY KEY (l_orderkey, l_linenumber),
    ADD FOREIGN KEY (l_orderkey) REFERENCES orders,
    ADD FOREIGN KEY (l_partkey, l_suppkey) REFERENCES partsupp;

CREATE INDEX ON nation (n_regionkey);
CREATE INDEX ON supplier (s_nationkey);
CREATE INDEX ON partsupp (ps_suppkey);
CREATE INDEX ON customer (c_nationkey);
CREATE INDEX ON orders (o_custkey);
CREATE INDEX ON lineitem (l_partkey, l_suppkey);
CREATE INDEX ON lineitem (l_suppkey);

VACUUM (ANALYZE) region, nation, supplier, part, partsupp, customer, orders, lineitem;
