package shop.orders;

import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.Table;

@Entity
@Table(name = "orders")
public class Order {
    @Id
    @GeneratedValue(strategy = GenerationType.UUID)
    private String id;

    private String memberId;
    private long amount;

    protected Order() {}

    Order(String memberId, long amount) {
        this.memberId = memberId;
        this.amount = amount;
    }

    public String getId() {
        return id;
    }

    public String getMemberId() {
        return memberId;
    }

    public long getAmount() {
        return amount;
    }
}
