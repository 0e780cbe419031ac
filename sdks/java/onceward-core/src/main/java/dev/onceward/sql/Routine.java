package dev.onceward.sql;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * A call of one of the schema's functions, or on MySQL of its procedure. Besides JDBC's own types, an argument may be a
 * {@code Duration}, an {@code Instant}, {@link Json} or {@link Headers}.
 */
public final class Routine {
    /** An argument that is JSON already. */
    public record Json(String text) {}

    /** An answer's headers: a name, its value, the next name, and so on. Each character stands for one byte. */
    public record Headers(List<String> namesAndValues) {}

    private final String name;
    final List<Object> required = new ArrayList<>();
    final Map<String, Object> optional = new LinkedHashMap<>();

    /** {@code name} is such as {@code balance}. */
    public Routine(String name, Object... required) {
        this.name = name;
        and(required);
    }

    /** Adds required arguments. */
    public Routine and(Object... more) {
        required.addAll(Arrays.asList(more));
        return this;
    }

    /** Adds an optional argument, unless it is null. */
    public Routine with(String parameter, Object value) {
        if (value != null) {
            optional.put(parameter, value);
        }
        return this;
    }

    public String name() {
        return name;
    }
}
