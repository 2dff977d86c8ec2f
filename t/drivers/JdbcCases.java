import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;

/** pgJDBC, which types by the Java class, sends varchar, and turns to binary once it prepares. */
public class JdbcCases {
    /** Enough for the driver to prepare a statement, and for the server to try a generic plan. */
    static final int ROUNDS = 12;

    static final String TOTALS = "SELECT count(*), sum(amount) FROM orders WHERE ";
    static final Map<String, String> QUERIES = new TreeMap<>(Map.of(
        "integers", TOTALS + "shop = ? AND product = ? AND customer = ?",
        "strings", TOTALS + "status = ? AND note = ?",
        "list", TOTALS + "product = ANY (?)",
        "rows", "SELECT * FROM orders WHERE shop = ? ORDER BY id"));
    static final Map<String, Object[][]> INPUTS = Map.of(
        "integers", new Object[][] {{1, 2, 3}, {3, 2, 1}},
        "strings", new Object[][] {{"paid", "note 1"}, {"exp\u00e9di\u00e9", "note 2"}},
        "list", new Object[][] {{new int[] {1, 2}}, {new long[] {3, 4, 5}}},
        "rows", new Object[][] {{1}, {2}});

    enum Mode { DEFAULT, BINARY, GENERIC_PLAN, POOLED }

    interface Reader {
        List<String> read(Connection connection, Object[] input, int round) throws SQLException;
    }

    static Connection admin;

    static Connection connect(String hostVariable, Mode mode) throws SQLException {
        Properties properties = new Properties();
        properties.put("socketFactory", "org.newsclub.net.unix.AFUNIXSocketFactory$FactoryArg");
        properties.put("socketFactoryArg", System.getenv(hostVariable) + "/.s.PGSQL.5432");
        properties.put("sslmode", "disable");
        properties.put("user", mode == Mode.POOLED ? "app" : "postgres");
        // pgbouncer does not carry named statements from one transaction to the next.
        if (mode == Mode.POOLED) properties.put("prepareThreshold", "0");
        if (mode == Mode.BINARY) properties.put("prepareThreshold", "-1");
        return DriverManager.getConnection("jdbc:postgresql:postgres", properties);
    }

    /** The type and bytes of each field. */
    static List<String> query(Connection connection, String sql, int fetchSize, Object... values)
            throws SQLException {
        List<String> fields = new ArrayList<>();
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            for (int i = 0; i < values.length; i++) statement.setObject(i + 1, values[i]);
            statement.setFetchSize(fetchSize);
            ResultSet rows = statement.executeQuery();
            while (rows.next()) {
                for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++) {
                    int type = rows.getMetaData().getColumnType(i);
                    fields.add(type + Arrays.toString(rows.getBytes(i)));
                }
            }
        }
        return fields;
    }

    static void execute(Connection connection, String sql) throws SQLException {
        try (var statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }

    static int number(Connection connection, String sql) throws SQLException {
        try (var statement = connection.createStatement(); var rows = statement.executeQuery(sql)) {
            rows.next();
            return rows.getInt(1);
        }
    }

    static void require(boolean condition, String problem) {
        if (!condition) throw new AssertionError(problem);
    }

    /** The cached connections take turns. */
    static void compare(String name, Object[][] inputs, Reader reader, List<Connection> cached,
            Connection plain) throws SQLException {
        String hits = "SELECT hits('" + name + "')";
        for (int pass = 0; pass < 2; pass++) {
            execute(admin, "CALL change_orders()");
            for (int round = 0; round < ROUNDS; round++) {
                for (Object[] input : inputs) {
                    String where = " for " + Arrays.deepToString(input) + ", round " + round;
                    int before = number(admin, hits);
                    var expected = reader.read(plain, input, round);
                    require(number(admin, hits) == before, "a hit with the cache off");
                    var actual = reader.read(cached.get(round % cached.size()), input, round);
                    require(!expected.isEmpty() && actual.equals(expected), "other rows" + where);
                    require(number(admin, hits) == before + Math.min(round, 1), "hits" + where);
                }
            }
        }
    }

    static void check(String title, String name, Object[][] inputs, Mode mode, Reader reader) {
        String host = mode == Mode.POOLED ? "POOLER_HOST" : "PGHOST";
        try (var first = connect(host, mode); var second = connect(host, mode);
                var plain = connect("PGHOST", mode)) {
            execute(plain, "SET cachemgr.enabled = off");
            if (mode == Mode.GENERIC_PLAN) {
                execute(first, "SET plan_cache_mode = force_generic_plan");
            }
            var cached = mode == Mode.POOLED ? List.of(first, second) : List.of(first);
            compare(name, inputs, reader, cached, plain);
            if (mode == Mode.GENERIC_PLAN) {
                String plans = "SELECT max(generic_plans) FROM pg_prepared_statements";
                require(number(first, plans) > 0, "no generic plan");
            }
            System.out.println("ok      jdbc: " + title);
        } catch (AssertionError | SQLException error) {
            System.out.println("FAILED  jdbc: " + title + ": " + error.getMessage());
        }
    }

    static List<String> integerTypes(Connection connection, Object[] input, int round)
            throws SQLException {
        Object[] values = new Object[input.length];
        for (int i = 0; i < input.length; i++) {
            int value = (Integer) input[i];
            values[i] = new Object[] {(short) value, value, (long) value}[round % 3];
        }
        return query(connection, QUERIES.get("integers"), 0, values);
    }

    /** The driver honours a fetch size only inside a transaction. */
    static List<String> inPieces(Connection connection, Object[] input, int round)
            throws SQLException {
        connection.setAutoCommit(false);
        var fields = query(connection, QUERIES.get("rows"), 70, input);
        connection.commit();
        return fields;
    }

    static List<String> asTenant(Connection connection, Object[] tenant, int round)
            throws SQLException {
        connection.setAutoCommit(false);
        execute(connection, "SET LOCAL app.tenant = " + tenant[0]);
        return inPieces(connection, new Object[] {1}, round);
    }

    public static void main(String[] arguments) throws SQLException {
        admin = connect("PGHOST", Mode.DEFAULT);
        QUERIES.forEach((name, sql) -> {
            Reader reader = (connection, input, round) -> query(connection, sql, 0, input);
            check(name, name, INPUTS.get(name), Mode.DEFAULT, reader);
            check(name + ", binary", name, INPUTS.get(name), Mode.BINARY, reader);
            check(name + ", generic plan", name, INPUTS.get(name), Mode.GENERIC_PLAN, reader);
        });
        check("integer types share an entry", "integers", INPUTS.get("integers"), Mode.DEFAULT,
            JdbcCases::integerTypes);
        check("fetch size", "rows", INPUTS.get("rows"), Mode.DEFAULT, JdbcCases::inPieces);
        check("fetch size, binary", "rows", INPUTS.get("rows"), Mode.BINARY, JdbcCases::inPieces);
        check("tenants through pgbouncer", "rows", new Object[][] {{0}, {1}, {2}}, Mode.POOLED,
            JdbcCases::asTenant);
        admin.close();
    }
}
