package dev.onceward.sql;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;

/** The SQL files, which the build copies from the Rust crate. */
final class SchemaFiles {
    private SchemaFiles() {}

    /** Joins the files, whose names are separated by spaces. */
    static String read(String folder, String files) {
        StringBuilder script = new StringBuilder();
        for (String file : files.split(" ")) {
            try (InputStream in = SchemaFiles.class.getResourceAsStream(folder + "/" + file + ".sql")) {
                script.append(new String(in.readAllBytes(), StandardCharsets.UTF_8));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
        return script.toString();
    }
}
