package dev.onceward;

import dev.onceward.sql.Dialect;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/** The SQL of the schema, for Flyway and the like. The build copies it from the Rust crate. */
public final class Migrations {
    private Migrations() {}

    /** PostgreSQL's migrations in order, starting with version 1. Each must be run once, in a transaction. */
    public static List<String> all() {
        return Dialect.POSTGRES.migrations();
    }

    /** The same for MySQL and MariaDB. One that was interrupted can be run again. */
    public static List<String> allForMysql() {
        return Dialect.MYSQL.migrations();
    }

    /**
     * Prints the migrations as {@code onceward migrate --print} does: all, or those after the version given. With
     * {@code --mysql}, it prints MySQL's.
     */
    public static void main(String[] arguments) {
        List<String> words = new ArrayList<>(List.of(arguments));
        List<String> all = words.remove("--mysql") ? allForMysql() : all();
        int installed = words.isEmpty() ? 0 : Integer.parseUnsignedInt(words.get(0));
        for (int version = installed + 1; version <= all.size(); version++) {
            String script = "-- Onceward migration " + version + "\n" + all.get(version - 1);
            System.out.writeBytes(script.getBytes(StandardCharsets.UTF_8));
        }
        System.out.flush();
    }
}
