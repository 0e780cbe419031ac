package dev.onceward.spring;

import java.util.Map;

/** Keeps Micrometer Tracing, which is optional, out of the classes that need only its result. */
@FunctionalInterface
interface CurrentTrace {
    Map<String, String> context();
}
