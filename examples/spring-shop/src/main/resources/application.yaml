spring:
  datasource:
    url: jdbc:postgresql://127.0.0.1/shop # or jdbc:mysql://127.0.0.1/shop
  sql.init.mode: always
  jpa.open-in-view: false
  security.user.name: user-100
  kafka:
    bootstrap-servers: 127.0.0.1:9092
    consumer:
      group-id: shop
      # Kafka's default would skip the orders that were paid before the first start.
      auto-offset-reset: earliest
    listener.concurrency: 3
    producer.value-serializer: org.springframework.kafka.support.serializer.JacksonJsonSerializer
  http.clients:
    connect-timeout: 2s
    read-timeout: 8s

points.url: http://127.0.0.1:9000
