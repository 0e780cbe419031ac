package dev.onceward.spring.web;

import dev.onceward.Effect;
import dev.onceward.Effects;
import dev.onceward.spring.Idempotent;
import jakarta.persistence.EntityManager;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.dao.DataIntegrityViolationException;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.security.access.prepost.PreAuthorize;
import org.springframework.transaction.annotation.Isolation;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.multipart.MultipartHttpServletRequest;
import org.springframework.web.servlet.ModelAndView;

/** Each handler writes an order for an item, and then does what the test has set for that item. */
@RestController
class ShopController {
    interface Then {
        /** Returns the handler's result. */
        Object apply(Order order, HttpServletResponse response) throws Exception;
    }

    /** Becomes an answer with this status. */
    static final class Mapped extends RuntimeException {
        private static final long serialVersionUID = 1;
        private final int status;

        Mapped(int status) {
            this.status = status;
        }
    }

    static final Map<String, Then> THEN = new ConcurrentHashMap<>();

    private final EntityManager entities;
    private final JdbcTemplate jdbc;
    private final Effects effects;

    ShopController(EntityManager entities, JdbcTemplate jdbc, Effects effects) {
        this.entities = entities;
        this.jdbc = jdbc;
        this.effects = effects;
    }

    @Idempotent
    @PostMapping("/order")
    Object order(@RequestBody Map<String, String> body, HttpServletResponse response) throws Exception {
        Order order = new Order();
        order.item = body.get("item");
        entities.persist(order);
        effects.enqueue(Effect.of(order.id, body).withType("receipt"));
        return then(order, response);
    }

    @Idempotent(required = true, scope = "staff")
    @PreAuthorize("hasAuthority('SCOPE_staff')")
    @Transactional(isolation = Isolation.SERIALIZABLE)
    @PostMapping("/staff-order")
    Object staffOrder(@RequestBody Map<String, String> body, HttpServletResponse response) throws Exception {
        return order(body, response);
    }

    /** Its write commits at once, like a call to another service. */
    @Idempotent(transactional = false)
    @PostMapping("/charge")
    Object charge(@RequestBody Map<String, String> body, HttpServletResponse response) throws Exception {
        Order order = new Order();
        order.item = body.get("item");
        jdbc.update(
                "INSERT INTO orders VALUES (?, 0, ?, NULL)", UUID.randomUUID().toString(), order.item);
        return then(order, response);
    }

    /** Answers with the content that it was given. */
    @Idempotent
    @RequestMapping("/orders/**")
    byte[] echo(HttpServletRequest request, @RequestParam(defaultValue = "") String b) throws IOException {
        if (request instanceof MultipartHttpServletRequest multipart) {
            return multipart.getFile("f").getBytes();
        }
        return b.isEmpty() ? request.getInputStream().readAllBytes() : b.getBytes("UTF-8");
    }

    @PostMapping("/thanks")
    String[] thanks() {
        return new String[] {"감사"};
    }

    @PostMapping("/old-order")
    ModelAndView oldOrder() {
        return new ModelAndView("forward:/order");
    }

    @PostMapping("/unguarded")
    int unguarded(@RequestBody byte[] body) {
        return body.length;
    }

    @ExceptionHandler
    ResponseEntity<String> mapped(Mapped mapped) {
        return ResponseEntity.status(mapped.status).body("mapped");
    }

    @ExceptionHandler
    ResponseEntity<String> violated(DataIntegrityViolationException violation) {
        // The failed transaction is over, or this could not run.
        return ResponseEntity.status(HttpStatus.CONFLICT).body(jdbc.queryForObject("SELECT 'taken'", String.class));
    }

    private static Object then(Order order, HttpServletResponse response) throws Exception {
        response.setStatus(201);
        response.setHeader("Location", "/orders/" + order.id);
        response.addHeader("Set-Cookie", "cart=secret");
        Then then = THEN.remove(order.item);
        return then == null ? order : then.apply(order, response);
    }
}
