package shop.orders;

import dev.onceward.Effects;
import dev.onceward.spring.Idempotent;
import jakarta.validation.Valid;
import java.security.Principal;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;

@RestController
class OrderController {
    private final OrderRepository orders;
    private final Effects effects;

    OrderController(OrderRepository orders, Effects effects) {
        this.orders = orders;
        this.effects = effects;
    }

    /** The order, its event and the answer that a retry will get all commit together. */
    @PostMapping("/orders")
    @ResponseStatus(HttpStatus.CREATED)
    @Idempotent(required = true)
    public Order create(@Valid @RequestBody NewOrder request, Principal member) {
        Order order = orders.save(new Order(member.getName(), request.amount()));
        OrderPaid paid = new OrderPaid(order.getId(), order.getMemberId(), order.getAmount());
        // Sending to Kafka here could announce an order that then rolls back, or lose the event of one that commits.
        effects.enqueue(paid.eventId(), paid);
        return order;
    }
}
