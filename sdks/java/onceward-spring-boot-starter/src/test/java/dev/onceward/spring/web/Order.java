package dev.onceward.spring.web;

import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import jakarta.persistence.Table;
import jakarta.persistence.Version;
import java.util.UUID;
import org.hibernate.annotations.JdbcTypeCode;
import org.hibernate.type.SqlTypes;

/** Its id needs no INSERT, so the row is written only when the entity manager flushes. */
@Entity
@Table(name = "orders")
class Order {
    @Id
    @GeneratedValue
    @JdbcTypeCode(SqlTypes.VARCHAR)
    public UUID id;

    @Version
    public int version;

    public String item;
    public String note;
}
