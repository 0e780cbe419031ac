package dev.onceward.test;

import org.springframework.test.context.TestPropertySource;

@TestPropertySource(properties = "shop.on-mysql=true")
class MysqlTestEffectsTest extends TestEffectsTest {}
