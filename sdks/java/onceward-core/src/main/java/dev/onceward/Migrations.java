package dev.onceward;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.List;

/** The SQL of the schema, for Flyway and the like. The build copies it from the Rust crate. */
public final class Migrations {
    private Migrations() {}

    /** The migrations in order, starting with version 1. Each must be run once, in a transaction. */
    public static List<String> all() {
        return List.of(
                read("0001", "core requests inbox ledger outbox access"),
                read(
                        "0002",
                        "durability core requests inbox lots ledger_calls ledger jobs names outbox remote"
                                + " retention set_aside sweep request_rules request_functions access"));
    }

    /** Prints the migrations as {@code onceward migrate --print} does: all, or those after the version given. */
    public static void main(String[] arguments) {
        List<String> all = all();
        int installed = arguments.length == 0 ? 0 : Integer.parseUnsignedInt(arguments[0]);
        for (int version = installed + 1; version <= all.size(); version++) {
            String script = "-- Onceward migration " + version + "\n" + all.get(version - 1);
            System.out.writeBytes(script.getBytes(StandardCharsets.UTF_8));
        }
        System.out.flush();
    }

    private static String read(String folder, String files) {
        StringBuilder script = new StringBuilder();
        for (String file : files.split(" ")) {
            try (InputStream in = Migrations.class.getResourceAsStream("schema/" + folder + "/" + file + ".sql")) {
                script.append(new String(in.readAllBytes(), StandardCharsets.UTF_8));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
        return script.toString();
    }
}
