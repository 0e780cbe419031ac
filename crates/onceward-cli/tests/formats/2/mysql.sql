
/*!40101 SET @OLD_CHARACTER_SET_CLIENT=@@CHARACTER_SET_CLIENT */;
/*!40101 SET @OLD_CHARACTER_SET_RESULTS=@@CHARACTER_SET_RESULTS */;
/*!40101 SET @OLD_COLLATION_CONNECTION=@@COLLATION_CONNECTION */;
/*!50503 SET NAMES utf8mb4 */;
/*!40103 SET @OLD_TIME_ZONE=@@TIME_ZONE */;
/*!40103 SET TIME_ZONE='+00:00' */;
/*!40014 SET @OLD_UNIQUE_CHECKS=@@UNIQUE_CHECKS, UNIQUE_CHECKS=0 */;
/*!40014 SET @OLD_FOREIGN_KEY_CHECKS=@@FOREIGN_KEY_CHECKS, FOREIGN_KEY_CHECKS=0 */;
/*!40101 SET @OLD_SQL_MODE=@@SQL_MODE, SQL_MODE='NO_AUTO_VALUE_ON_ZERO' */;
/*!40111 SET @OLD_SQL_NOTES=@@SQL_NOTES, SQL_NOTES=0 */;
DROP TABLE IF EXISTS `onceward_audit`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_audit` (
  `id` bigint NOT NULL AUTO_INCREMENT,
  `at` bigint NOT NULL,
  `operator` blob NOT NULL,
  `action` varbinary(100) NOT NULL,
  `target` mediumblob NOT NULL,
  `reason` mediumblob NOT NULL,
  `detail` longblob NOT NULL,
  PRIMARY KEY (`id`),
  KEY `by_target` (`target`(255),`id`)
) ENGINE=InnoDB AUTO_INCREMENT=9 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_audit` WRITE;
/*!40000 ALTER TABLE `onceward_audit` DISABLE KEYS */;
INSERT INTO `onceward_audit` VALUES (1,1483506046814,'mina','requests.resolve','resolved','checked','applied: scope "", caller 01e6f1bd0f12252bc7272f018f94d835a649bd6091');
INSERT INTO `onceward_audit` VALUES (2,1483506047922,'mina','providers.pause','keyed','checked',_binary '');
INSERT INTO `onceward_audit` VALUES (3,1483506048022,'mina','providers.pause','bare','checked',_binary '');
INSERT INTO `onceward_audit` VALUES (4,1483506048128,'mina','effects.resend','coupon:forced','checked','succeeded (generation 1) to pending (generation 2)');
INSERT INTO `onceward_audit` VALUES (5,1483506048241,'mina','effects.resend','push:forced-then-refused','checked','unknown (generation 1) to pending (generation 2)');
INSERT INTO `onceward_audit` VALUES (6,1483506048351,'mina','effects.retry','coupon:retried','checked','failed (generation 1) to pending (generation 2)');
INSERT INTO `onceward_audit` VALUES (7,1483506048462,'mina','effects.cancel','coupon:cancelled','checked','pending (generation 1) to cancelled (generation 1)');
INSERT INTO `onceward_audit` VALUES (8,1483506048569,'mina','effects.cancel','push:cancel-asked','checked','unknown (generation 1) to unknown (generation 1)');
/*!40000 ALTER TABLE `onceward_audit` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_audit_log`;
/*!50001 DROP VIEW IF EXISTS `onceward_audit_log`*/;
SET @saved_cs_client     = @@character_set_client;
/*!50503 SET character_set_client = utf8mb4 */;
/*!50001 CREATE VIEW `onceward_audit_log` AS SELECT 
 1 AS `id`,
 1 AS `at`,
 1 AS `operator`,
 1 AS `action`,
 1 AS `target`,
 1 AS `reason`,
 1 AS `detail`*/;
SET character_set_client = @saved_cs_client;
DROP TABLE IF EXISTS `onceward_balances`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_balances` (
  `account` varbinary(255) NOT NULL,
  `unit` varbinary(100) NOT NULL,
  `balance` bigint NOT NULL DEFAULT '0',
  `decimals` bigint NOT NULL DEFAULT '0',
  `in_lots` bigint NOT NULL DEFAULT '0',
  `next_expiry` bigint DEFAULT NULL,
  `next_lot` bigint DEFAULT NULL,
  PRIMARY KEY (`account`,`unit`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_balances` WRITE;
/*!40000 ALTER TABLE `onceward_balances` DISABLE KEYS */;
INSERT INTO `onceward_balances` VALUES ('kim','points',120,0,0,NULL,NULL);
/*!40000 ALTER TABLE `onceward_balances` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_declared_types`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_declared_types` (
  `type` varbinary(100) NOT NULL,
  `provider` varbinary(255) NOT NULL,
  `policy` blob NOT NULL,
  `concurrency` bigint NOT NULL,
  `interval_nanos` bigint DEFAULT NULL,
  `polled_at` bigint DEFAULT NULL,
  PRIMARY KEY (`type`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_declared_types` WRITE;
/*!40000 ALTER TABLE `onceward_declared_types` DISABLE KEYS */;
/*!40000 ALTER TABLE `onceward_declared_types` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_effect_attempts`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_effect_attempts` (
  `effect_id` bigint NOT NULL,
  `number` bigint NOT NULL,
  `generation` bigint NOT NULL,
  `started_at` bigint NOT NULL,
  `finished_at` bigint NOT NULL,
  `key_seen` tinyint(1) NOT NULL,
  `outcome` varbinary(16) NOT NULL,
  `error` mediumblob,
  `response` mediumblob,
  PRIMARY KEY (`effect_id`,`number`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_effect_attempts` WRITE;
/*!40000 ALTER TABLE `onceward_effect_attempts` DISABLE KEYS */;
INSERT INTO `onceward_effect_attempts` VALUES (1,1,1,1483506047014,1483506047130,0,'applied',NULL,'{"status":201,"headers":{"connection":"close","content-length":"116","date":"Sat, 02 Jan 2027 05:00:47 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:windowed.052d0a5230fb00048e99cf819b18461614c708eef15818be22154b81facd7b7d@1798866046993"}}');
INSERT INTO `onceward_effect_attempts` VALUES (2,1,1,1483506047103,1483506047157,0,'applied',NULL,'{"status":201,"headers":{"connection":"close","content-length":"38","date":"Sat, 02 Jan 2027 05:00:47 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:succeeded"}}');
INSERT INTO `onceward_effect_attempts` VALUES (3,1,1,1483506047217,1483506047254,0,'applied',NULL,'{"status":201,"headers":{"connection":"close","content-length":"35","date":"Sat, 02 Jan 2027 05:00:47 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:forced"}}');
INSERT INTO `onceward_effect_attempts` VALUES (4,1,1,1483506047295,1483506047324,0,'refused','the provider answered 400 Bad Request','{"status":400,"headers":{"connection":"close","content-length":"35","date":"Sat, 02 Jan 2027 05:00:47 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:failed"}}');
INSERT INTO `onceward_effect_attempts` VALUES (5,1,1,1483506047369,1483506047401,0,'refused','the provider answered 400 Bad Request','{"status":400,"headers":{"connection":"close","content-length":"36","date":"Sat, 02 Jan 2027 05:00:47 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:retried"}}');
INSERT INTO `onceward_effect_attempts` VALUES (10,1,1,1483506047589,1483506047606,0,'unknown','the provider answered 502 Bad Gateway','{"status":502,"headers":{"connection":"close","content-length":"19","date":"Sat, 02 Jan 2027 05:00:47 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": null}}');
INSERT INTO `onceward_effect_attempts` VALUES (12,1,1,1483506047655,1483506047671,0,'unknown','the provider answered 502 Bad Gateway','{"status":502,"headers":{"connection":"close","content-length":"19","date":"Sat, 02 Jan 2027 05:00:47 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": null}}');
INSERT INTO `onceward_effect_attempts` VALUES (13,1,1,1483506047703,1483506047720,0,'unknown','the provider answered 502 Bad Gateway','{"status":502,"headers":{"connection":"close","content-length":"19","date":"Sat, 02 Jan 2027 05:00:47 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": null}}');
INSERT INTO `onceward_effect_attempts` VALUES (14,1,1,1483506047748,1483506047766,0,'unknown','the provider answered 502 Bad Gateway','{"status":502,"headers":{"connection":"close","content-length":"37","date":"Sat, 02 Jan 2027 05:00:47 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:doubtful"}}');
INSERT INTO `onceward_effect_attempts` VALUES (15,1,1,1483506047790,1483506047807,0,'unknown','the provider answered 502 Bad Gateway','{"status":502,"headers":{"connection":"close","content-length":"50","date":"Sat, 02 Jan 2027 05:00:47 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:doubtful-then-refused"}}');
/*!40000 ALTER TABLE `onceward_effect_attempts` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_effect_keys`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_effect_keys` (
  `key` varbinary(2567) NOT NULL,
  `id` bigint NOT NULL AUTO_INCREMENT,
  `created_at` bigint NOT NULL,
  `is_repeated` tinyint(1) NOT NULL DEFAULT '0',
  `type` varbinary(100) NOT NULL,
  `event_id` varbinary(500) NOT NULL,
  `recipient` varbinary(255) NOT NULL,
  `ordering_key` varbinary(255) DEFAULT NULL,
  `traceparent` varbinary(55) DEFAULT NULL,
  `tracestate` varbinary(512) DEFAULT NULL,
  `trace_id` varbinary(32) GENERATED ALWAYS AS (substr(`traceparent`,4,32)) STORED,
  `payload_digest` varbinary(33) DEFAULT NULL,
  `payload` mediumblob,
  PRIMARY KEY (`key`),
  KEY `by_id` (`id`),
  KEY `by_event` (`event_id`),
  KEY `by_recipient` (`recipient`,`id`),
  KEY `by_trace` (`trace_id`,`id`)
) ENGINE=InnoDB AUTO_INCREMENT=17 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_effect_keys` WRITE;
/*!40000 ALTER TABLE `onceward_effect_keys` DISABLE KEYS */;
INSERT INTO `onceward_effect_keys` (`key`, `id`, `created_at`, `is_repeated`, `type`, `event_id`, `recipient`, `ordering_key`, `traceparent`, `tracestate`, `payload_digest`, `payload`) VALUES ('coupon:cancelled',7,1483506047448,0,'coupon','cancelled',_binary '',NULL,NULL,NULL,NULL,'{"fate": "done", "id": "coupon:cancelled"}');
INSERT INTO `onceward_effect_keys` (`key`, `id`, `created_at`, `is_repeated`, `type`, `event_id`, `recipient`, `ordering_key`, `traceparent`, `tracestate`, `payload_digest`, `payload`) VALUES ('coupon:delayed',6,1483506047427,0,'coupon','delayed',_binary '',NULL,NULL,NULL,NULL,'{"fate": "done", "id": "coupon:delayed"}');
INSERT INTO `onceward_effect_keys` (`key`, `id`, `created_at`, `is_repeated`, `type`, `event_id`, `recipient`, `ordering_key`, `traceparent`, `tracestate`, `payload_digest`, `payload`) VALUES ('coupon:doubtful',14,1483506047742,0,'coupon','doubtful',_binary '',NULL,NULL,NULL,NULL,'{"fate": "lost", "id": "coupon:doubtful"}');
INSERT INTO `onceward_effect_keys` (`key`, `id`, `created_at`, `is_repeated`, `type`, `event_id`, `recipient`, `ordering_key`, `traceparent`, `tracestate`, `payload_digest`, `payload`) VALUES ('coupon:doubtful-then-refused',15,1483506047787,0,'coupon','doubtful-then-refused',_binary '',NULL,NULL,NULL,NULL,'{"fate": "lost", "id": "coupon:doubtful-then-refused"}');
INSERT INTO `onceward_effect_keys` (`key`, `id`, `created_at`, `is_repeated`, `type`, `event_id`, `recipient`, `ordering_key`, `traceparent`, `tracestate`, `payload_digest`, `payload`) VALUES ('coupon:failed',4,1483506047290,0,'coupon','failed',_binary '',NULL,NULL,NULL,NULL,'{"fate": "refused", "id": "coupon:failed"}');
INSERT INTO `onceward_effect_keys` (`key`, `id`, `created_at`, `is_repeated`, `type`, `event_id`, `recipient`, `ordering_key`, `traceparent`, `tracestate`, `payload_digest`, `payload`) VALUES ('coupon:forced',3,1483506047212,0,'coupon','forced',_binary '',NULL,NULL,NULL,NULL,'{"fate": "done", "id": "coupon:forced"}');
INSERT INTO `onceward_effect_keys` (`key`, `id`, `created_at`, `is_repeated`, `type`, `event_id`, `recipient`, `ordering_key`, `traceparent`, `tracestate`, `payload_digest`, `payload`) VALUES ('coupon:paused',16,1483506048579,0,'coupon','paused',_binary '',NULL,NULL,NULL,NULL,'{"fate": "done", "id": "coupon:paused"}');
INSERT INTO `onceward_effect_keys` (`key`, `id`, `created_at`, `is_repeated`, `type`, `event_id`, `recipient`, `ordering_key`, `traceparent`, `tracestate`, `payload_digest`, `payload`) VALUES ('coupon:retried',5,1483506047361,0,'coupon','retried',_binary '',NULL,NULL,NULL,NULL,'{"fate": "refused", "id": "coupon:retried"}');
INSERT INTO `onceward_effect_keys` (`key`, `id`, `created_at`, `is_repeated`, `type`, `event_id`, `recipient`, `ordering_key`, `traceparent`, `tracestate`, `payload_digest`, `payload`) VALUES ('coupon:sending',8,1483506047473,0,'coupon','sending',_binary '',NULL,NULL,NULL,NULL,'{"fate": "hangs", "id": "coupon:sending"}');
INSERT INTO `onceward_effect_keys` (`key`, `id`, `created_at`, `is_repeated`, `type`, `event_id`, `recipient`, `ordering_key`, `traceparent`, `tracestate`, `payload_digest`, `payload`) VALUES ('coupon:succeeded',2,1483506047026,0,'coupon','succeeded',_binary '',NULL,NULL,NULL,NULL,'{"fate": "done", "id": "coupon:succeeded"}');
INSERT INTO `onceward_effect_keys` (`key`, `id`, `created_at`, `is_repeated`, `type`, `event_id`, `recipient`, `ordering_key`, `traceparent`, `tracestate`, `payload_digest`, `payload`) VALUES ('coupon:windowed.052d0a5230fb00048e99cf819b18461614c708eef15818be22154b81facd7b7d@1798866046993',1,1483506047002,0,'coupon','windowed.052d0a5230fb00048e99cf819b18461614c708eef15818be22154b81facd7b7d@1798866046993',_binary '',NULL,NULL,NULL,NULL,'{"fate": "done"}');
INSERT INTO `onceward_effect_keys` (`key`, `id`, `created_at`, `is_repeated`, `type`, `event_id`, `recipient`, `ordering_key`, `traceparent`, `tracestate`, `payload_digest`, `payload`) VALUES ('push:behind',11,1483506047632,0,'push','behind',_binary '','kim',NULL,NULL,NULL,'{"fate": "done", "id": "push:behind"}');
INSERT INTO `onceward_effect_keys` (`key`, `id`, `created_at`, `is_repeated`, `type`, `event_id`, `recipient`, `ordering_key`, `traceparent`, `tracestate`, `payload_digest`, `payload`) VALUES ('push:cancel-asked',12,1483506047651,0,'push','cancel-asked',_binary '',NULL,NULL,NULL,NULL,'{"fate": "lost", "id": "push:cancel-asked"}');
INSERT INTO `onceward_effect_keys` (`key`, `id`, `created_at`, `is_repeated`, `type`, `event_id`, `recipient`, `ordering_key`, `traceparent`, `tracestate`, `payload_digest`, `payload`) VALUES ('push:forced-then-refused',13,1483506047700,0,'push','forced-then-refused',_binary '',NULL,NULL,NULL,NULL,'{"fate": "lost", "id": "push:forced-then-refused"}');
INSERT INTO `onceward_effect_keys` (`key`, `id`, `created_at`, `is_repeated`, `type`, `event_id`, `recipient`, `ordering_key`, `traceparent`, `tracestate`, `payload_digest`, `payload`) VALUES ('push:sending',9,1483506047537,0,'push','sending',_binary '',NULL,NULL,NULL,NULL,'{"fate": "hangs", "id": "push:sending"}');
INSERT INTO `onceward_effect_keys` (`key`, `id`, `created_at`, `is_repeated`, `type`, `event_id`, `recipient`, `ordering_key`, `traceparent`, `tracestate`, `payload_digest`, `payload`) VALUES ('push:unknown',10,1483506047585,0,'push','unknown',_binary '','kim',NULL,NULL,NULL,'{"fate": "lost", "id": "push:unknown"}');
/*!40000 ALTER TABLE `onceward_effect_keys` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_effect_queue`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_effect_queue` (
  `id` bigint NOT NULL,
  `type` varbinary(100) NOT NULL,
  `state` varbinary(16) NOT NULL DEFAULT 'pending',
  `ordering_key` varbinary(255) DEFAULT NULL,
  `generation` bigint NOT NULL DEFAULT '1',
  `attempts` bigint NOT NULL DEFAULT '0',
  `failures` bigint NOT NULL DEFAULT '0',
  `due_at` bigint DEFAULT NULL,
  `waiting_since` bigint NOT NULL,
  `token` bigint DEFAULT NULL,
  `sent_at` bigint DEFAULT NULL,
  `keyed_at` bigint DEFAULT NULL,
  `doubt_attempt` bigint DEFAULT NULL,
  `doubt_until` bigint DEFAULT NULL,
  `earlier_doubt` tinyint(1) NOT NULL DEFAULT '0',
  `forced` tinyint(1) NOT NULL DEFAULT '0',
  `cancel_asked` tinyint(1) NOT NULL DEFAULT '0',
  `key_spent` tinyint(1) NOT NULL DEFAULT '0',
  `doubted_key_at` bigint GENERATED ALWAYS AS (if(((`state` = _utf8mb4'pending') and (`doubt_until` is not null)),`keyed_at`,NULL)) STORED,
  `provider_key` blob,
  `request` longblob,
  `last_error` mediumblob,
  `response` mediumblob,
  PRIMARY KEY (`id`),
  KEY `due` (`type`,`state`,`due_at`,`id`),
  KEY `in_doubt` (`type`,`doubted_key_at`),
  KEY `in_order` (`ordering_key`,`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_effect_queue` WRITE;
/*!40000 ALTER TABLE `onceward_effect_queue` DISABLE KEYS */;
INSERT INTO `onceward_effect_queue` (`id`, `type`, `state`, `ordering_key`, `generation`, `attempts`, `failures`, `due_at`, `waiting_since`, `token`, `sent_at`, `keyed_at`, `doubt_attempt`, `doubt_until`, `earlier_doubt`, `forced`, `cancel_asked`, `key_spent`, `provider_key`, `request`, `last_error`, `response`) VALUES (3,'coupon','pending',NULL,2,1,0,1483506048124,1483506048124,NULL,NULL,NULL,NULL,NULL,0,1,0,0,NULL,NULL,NULL,NULL);
INSERT INTO `onceward_effect_queue` (`id`, `type`, `state`, `ordering_key`, `generation`, `attempts`, `failures`, `due_at`, `waiting_since`, `token`, `sent_at`, `keyed_at`, `doubt_attempt`, `doubt_until`, `earlier_doubt`, `forced`, `cancel_asked`, `key_spent`, `provider_key`, `request`, `last_error`, `response`) VALUES (4,'coupon','failed',NULL,1,1,1,NULL,1483506047290,NULL,1483506047295,1483506047295,NULL,NULL,0,0,0,0,'shop:coupon:failed',0x017B226D6574686F64223A22504F5354222C2270617468223A222F636F75706F6E73222C227175657279223A226576656E743D6661696C6564222C2268656164657273223A7B22636F6E74656E742D74797065223A226170706C69636174696F6E2F6A736F6E222C226964656D706F74656E63792D6B6579223A2273686F703A636F75706F6E3A6661696C6564227D2C22656E636F64696E67223A226A736F6E222C22626F6479223A227B5C22666174655C223A205C22726566757365645C222C205C2269645C223A205C22636F75706F6E3A6661696C65645C227D222C22686F6C646572223A2263386233623131353237623363333762222C226163636F756E74223A7B226E616D65223A6E756C6C2C22646967657374223A223532626132613031222C226F7468657273223A223032363138303936227D2C226B65796564223A747275652C226974656D73223A307D,'the provider answered 400 Bad Request','{"status":400,"headers":{"connection":"close","content-length":"35","date":"Sat, 02 Jan 2027 05:00:47 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:failed"}}');
INSERT INTO `onceward_effect_queue` (`id`, `type`, `state`, `ordering_key`, `generation`, `attempts`, `failures`, `due_at`, `waiting_since`, `token`, `sent_at`, `keyed_at`, `doubt_attempt`, `doubt_until`, `earlier_doubt`, `forced`, `cancel_asked`, `key_spent`, `provider_key`, `request`, `last_error`, `response`) VALUES (5,'coupon','pending',NULL,2,1,0,1483506048349,1483506048349,NULL,NULL,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL);
INSERT INTO `onceward_effect_queue` (`id`, `type`, `state`, `ordering_key`, `generation`, `attempts`, `failures`, `due_at`, `waiting_since`, `token`, `sent_at`, `keyed_at`, `doubt_attempt`, `doubt_until`, `earlier_doubt`, `forced`, `cancel_asked`, `key_spent`, `provider_key`, `request`, `last_error`, `response`) VALUES (6,'coupon','pending',NULL,1,0,0,4733510400000,4733510400000,NULL,NULL,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL);
INSERT INTO `onceward_effect_queue` (`id`, `type`, `state`, `ordering_key`, `generation`, `attempts`, `failures`, `due_at`, `waiting_since`, `token`, `sent_at`, `keyed_at`, `doubt_attempt`, `doubt_until`, `earlier_doubt`, `forced`, `cancel_asked`, `key_spent`, `provider_key`, `request`, `last_error`, `response`) VALUES (8,'coupon','sending',NULL,1,1,0,1483506051370,1483506047473,2211028869642488077,1483506047493,1483506047493,NULL,1483506077493,0,0,0,0,'shop:coupon:sending',0x017B226D6574686F64223A22504F5354222C2270617468223A222F636F75706F6E73222C227175657279223A226576656E743D73656E64696E67222C2268656164657273223A7B22636F6E74656E742D74797065223A226170706C69636174696F6E2F6A736F6E222C226964656D706F74656E63792D6B6579223A2273686F703A636F75706F6E3A73656E64696E67227D2C22656E636F64696E67223A226A736F6E222C22626F6479223A227B5C22666174655C223A205C2268616E67735C222C205C2269645C223A205C22636F75706F6E3A73656E64696E675C227D222C22686F6C646572223A2263386233623131353237623363333762222C226163636F756E74223A7B226E616D65223A6E756C6C2C22646967657374223A223166376263613331222C226F7468657273223A223961356161313335227D2C226B65796564223A747275652C226974656D73223A307D,NULL,NULL);
INSERT INTO `onceward_effect_queue` (`id`, `type`, `state`, `ordering_key`, `generation`, `attempts`, `failures`, `due_at`, `waiting_since`, `token`, `sent_at`, `keyed_at`, `doubt_attempt`, `doubt_until`, `earlier_doubt`, `forced`, `cancel_asked`, `key_spent`, `provider_key`, `request`, `last_error`, `response`) VALUES (9,'push','sending',NULL,1,1,0,1483506051364,1483506047537,-7572828478650312294,1483506047542,NULL,NULL,1483506077542,0,0,0,0,'shop:push:sending',0x017B226D6574686F64223A22504F5354222C2270617468223A222F707573686573222C227175657279223A22222C2268656164657273223A7B22636F6E74656E742D74797065223A226170706C69636174696F6E2F6A736F6E227D2C22656E636F64696E67223A226A736F6E222C22626F6479223A227B5C22666174655C223A205C2268616E67735C222C205C2269645C223A205C22707573683A73656E64696E675C227D222C22686F6C646572223A2263386233623131353237623363333762222C226163636F756E74223A7B226E616D65223A6E756C6C2C22646967657374223A223037303538313461222C226F7468657273223A223561383866663937227D2C226B65796564223A66616C73652C226974656D73223A307D,NULL,NULL);
INSERT INTO `onceward_effect_queue` (`id`, `type`, `state`, `ordering_key`, `generation`, `attempts`, `failures`, `due_at`, `waiting_since`, `token`, `sent_at`, `keyed_at`, `doubt_attempt`, `doubt_until`, `earlier_doubt`, `forced`, `cancel_asked`, `key_spent`, `provider_key`, `request`, `last_error`, `response`) VALUES (10,'push','unknown','kim',1,1,1,NULL,1483506047585,NULL,1483506047589,NULL,1,1483506077589,0,0,0,0,'shop:push:unknown',0x017B226D6574686F64223A22504F5354222C2270617468223A222F707573686573222C227175657279223A22222C2268656164657273223A7B22636F6E74656E742D74797065223A226170706C69636174696F6E2F6A736F6E227D2C22656E636F64696E67223A226A736F6E222C22626F6479223A227B5C22666174655C223A205C226C6F73745C222C205C2269645C223A205C22707573683A756E6B6E6F776E5C227D222C22686F6C646572223A2263386233623131353237623363333762222C226163636F756E74223A7B226E616D65223A6E756C6C2C22646967657374223A223837363462366638222C226F7468657273223A226632646466633330227D2C226B65796564223A66616C73652C226974656D73223A307D,'the provider answered 502 Bad Gateway','{"status":502,"headers":{"connection":"close","content-length":"19","date":"Sat, 02 Jan 2027 05:00:47 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": null}}');
INSERT INTO `onceward_effect_queue` (`id`, `type`, `state`, `ordering_key`, `generation`, `attempts`, `failures`, `due_at`, `waiting_since`, `token`, `sent_at`, `keyed_at`, `doubt_attempt`, `doubt_until`, `earlier_doubt`, `forced`, `cancel_asked`, `key_spent`, `provider_key`, `request`, `last_error`, `response`) VALUES (11,'push','pending','kim',1,0,0,NULL,1483506047632,NULL,NULL,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL);
INSERT INTO `onceward_effect_queue` (`id`, `type`, `state`, `ordering_key`, `generation`, `attempts`, `failures`, `due_at`, `waiting_since`, `token`, `sent_at`, `keyed_at`, `doubt_attempt`, `doubt_until`, `earlier_doubt`, `forced`, `cancel_asked`, `key_spent`, `provider_key`, `request`, `last_error`, `response`) VALUES (12,'push','unknown',NULL,1,1,1,NULL,1483506047651,NULL,1483506047655,NULL,1,1483506077655,0,0,1,0,'shop:push:cancel-asked',0x017B226D6574686F64223A22504F5354222C2270617468223A222F707573686573222C227175657279223A22222C2268656164657273223A7B22636F6E74656E742D74797065223A226170706C69636174696F6E2F6A736F6E227D2C22656E636F64696E67223A226A736F6E222C22626F6479223A227B5C22666174655C223A205C226C6F73745C222C205C2269645C223A205C22707573683A63616E63656C2D61736B65645C227D222C22686F6C646572223A2263386233623131353237623363333762222C226163636F756E74223A7B226E616D65223A6E756C6C2C22646967657374223A223132326335386633222C226F7468657273223A226434626134626433227D2C226B65796564223A66616C73652C226974656D73223A307D,'the provider answered 502 Bad Gateway','{"status":502,"headers":{"connection":"close","content-length":"19","date":"Sat, 02 Jan 2027 05:00:47 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": null}}');
INSERT INTO `onceward_effect_queue` (`id`, `type`, `state`, `ordering_key`, `generation`, `attempts`, `failures`, `due_at`, `waiting_since`, `token`, `sent_at`, `keyed_at`, `doubt_attempt`, `doubt_until`, `earlier_doubt`, `forced`, `cancel_asked`, `key_spent`, `provider_key`, `request`, `last_error`, `response`) VALUES (13,'push','pending',NULL,2,1,0,1483506048237,1483506048237,NULL,NULL,NULL,NULL,NULL,1,1,0,0,NULL,NULL,NULL,NULL);
INSERT INTO `onceward_effect_queue` (`id`, `type`, `state`, `ordering_key`, `generation`, `attempts`, `failures`, `due_at`, `waiting_since`, `token`, `sent_at`, `keyed_at`, `doubt_attempt`, `doubt_until`, `earlier_doubt`, `forced`, `cancel_asked`, `key_spent`, `provider_key`, `request`, `last_error`, `response`) VALUES (14,'coupon','pending',NULL,1,1,1,1483506048461,1483506047742,NULL,1483506047748,1483506047748,1,1483506077748,0,0,0,0,'shop:coupon:doubtful',0x017B226D6574686F64223A22504F5354222C2270617468223A222F636F75706F6E73222C227175657279223A226576656E743D646F75627466756C222C2268656164657273223A7B22636F6E74656E742D74797065223A226170706C69636174696F6E2F6A736F6E222C226964656D706F74656E63792D6B6579223A2273686F703A636F75706F6E3A646F75627466756C227D2C22656E636F64696E67223A226A736F6E222C22626F6479223A227B5C22666174655C223A205C226C6F73745C222C205C2269645C223A205C22636F75706F6E3A646F75627466756C5C227D222C22686F6C646572223A2263386233623131353237623363333762222C226163636F756E74223A7B226E616D65223A6E756C6C2C22646967657374223A223335363361306437222C226F7468657273223A226630653138353238227D2C226B65796564223A747275652C226974656D73223A307D,'the provider answered 502 Bad Gateway','{"status":502,"headers":{"connection":"close","content-length":"37","date":"Sat, 02 Jan 2027 05:00:47 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:doubtful"}}');
INSERT INTO `onceward_effect_queue` (`id`, `type`, `state`, `ordering_key`, `generation`, `attempts`, `failures`, `due_at`, `waiting_since`, `token`, `sent_at`, `keyed_at`, `doubt_attempt`, `doubt_until`, `earlier_doubt`, `forced`, `cancel_asked`, `key_spent`, `provider_key`, `request`, `last_error`, `response`) VALUES (15,'coupon','pending',NULL,1,1,1,1483506048657,1483506047787,NULL,1483506047790,1483506047790,1,1483506077790,0,0,0,0,'shop:coupon:doubtful-then-refused',0x017B226D6574686F64223A22504F5354222C2270617468223A222F636F75706F6E73222C227175657279223A226576656E743D646F75627466756C2D7468656E2D72656675736564222C2268656164657273223A7B22636F6E74656E742D74797065223A226170706C69636174696F6E2F6A736F6E222C226964656D706F74656E63792D6B6579223A2273686F703A636F75706F6E3A646F75627466756C2D7468656E2D72656675736564227D2C22656E636F64696E67223A226A736F6E222C22626F6479223A227B5C22666174655C223A205C226C6F73745C222C205C2269645C223A205C22636F75706F6E3A646F75627466756C2D7468656E2D726566757365645C227D222C22686F6C646572223A2263386233623131353237623363333762222C226163636F756E74223A7B226E616D65223A6E756C6C2C22646967657374223A226134336435383830222C226F7468657273223A223566383333653830227D2C226B65796564223A747275652C226974656D73223A307D,'the provider answered 502 Bad Gateway','{"status":502,"headers":{"connection":"close","content-length":"50","date":"Sat, 02 Jan 2027 05:00:47 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:doubtful-then-refused"}}');
INSERT INTO `onceward_effect_queue` (`id`, `type`, `state`, `ordering_key`, `generation`, `attempts`, `failures`, `due_at`, `waiting_since`, `token`, `sent_at`, `keyed_at`, `doubt_attempt`, `doubt_until`, `earlier_doubt`, `forced`, `cancel_asked`, `key_spent`, `provider_key`, `request`, `last_error`, `response`) VALUES (16,'coupon','pending',NULL,1,0,0,1483506048579,1483506048579,NULL,NULL,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL);
/*!40000 ALTER TABLE `onceward_effect_queue` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_effect_results`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_effect_results` (
  `id` bigint NOT NULL,
  `type` varbinary(100) NOT NULL,
  `state` varbinary(16) NOT NULL,
  `generation` bigint NOT NULL,
  `attempts` bigint NOT NULL,
  `finished_at` bigint NOT NULL,
  `forced` tinyint(1) NOT NULL,
  `cleared` tinyint(1) NOT NULL DEFAULT '0',
  `last_error` mediumblob,
  `response` mediumblob,
  PRIMARY KEY (`id`),
  KEY `by_state` (`state`,`id`),
  KEY `to_clear` (`type`,`cleared`,`finished_at`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_effect_results` WRITE;
/*!40000 ALTER TABLE `onceward_effect_results` DISABLE KEYS */;
INSERT INTO `onceward_effect_results` VALUES (1,'coupon','succeeded',1,1,1483506047129,0,0,NULL,'{"status":201,"headers":{"connection":"close","content-length":"116","date":"Sat, 02 Jan 2027 05:00:47 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:windowed.052d0a5230fb00048e99cf819b18461614c708eef15818be22154b81facd7b7d@1798866046993"}}');
INSERT INTO `onceward_effect_results` VALUES (2,'coupon','succeeded',1,1,1483506047156,0,0,NULL,'{"status":201,"headers":{"connection":"close","content-length":"38","date":"Sat, 02 Jan 2027 05:00:47 GMT","location":"/orders/1","server":"BaseHTTP/0.6 Python/3.11.7"},"body":{"answer to": "shop:coupon:succeeded"}}');
INSERT INTO `onceward_effect_results` VALUES (7,'coupon','cancelled',1,0,1483506048459,0,0,NULL,NULL);
/*!40000 ALTER TABLE `onceward_effect_results` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_effect_types`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_effect_types` (
  `type` varbinary(100) NOT NULL,
  `provider` varbinary(255) NOT NULL,
  `policy` blob NOT NULL,
  PRIMARY KEY (`type`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_effect_types` WRITE;
/*!40000 ALTER TABLE `onceward_effect_types` DISABLE KEYS */;
INSERT INTO `onceward_effect_types` VALUES ('coupon','keyed','{"retry":{"attempts":12,"base":{"secs":1,"nanos":0},"cap":{"secs":1,"nanos":0}},"timeout":{"secs":30,"nanos":0},"key_ttl":{"secs":3153600000,"nanos":0},"lookup":null,"on_unknown":"hold","money":false,"expires_after":null,"on_finish":null}');
INSERT INTO `onceward_effect_types` VALUES ('push','bare','{"retry":{"attempts":12,"base":{"secs":1,"nanos":0},"cap":{"secs":600,"nanos":0}},"timeout":{"secs":30,"nanos":0},"key_ttl":null,"lookup":null,"on_unknown":"hold","money":false,"expires_after":null,"on_finish":null}');
/*!40000 ALTER TABLE `onceward_effect_types` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_effects`;
/*!50001 DROP VIEW IF EXISTS `onceward_effects`*/;
SET @saved_cs_client     = @@character_set_client;
/*!50503 SET character_set_client = utf8mb4 */;
/*!50001 CREATE VIEW `onceward_effects` AS SELECT 
 1 AS `id`,
 1 AS `key`,
 1 AS `type`,
 1 AS `event_id`,
 1 AS `recipient`,
 1 AS `ordering_key`,
 1 AS `state`,
 1 AS `generation`,
 1 AS `attempts`,
 1 AS `last_error`,
 1 AS `created_at`,
 1 AS `due_at`,
 1 AS `finished_at`,
 1 AS `payload`,
 1 AS `response`*/;
SET character_set_client = @saved_cs_client;
DROP TABLE IF EXISTS `onceward_entries`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_entries` (
  `type` varbinary(100) NOT NULL,
  `event_id` varbinary(500) NOT NULL,
  `origin` varbinary(16) NOT NULL,
  `id` bigint NOT NULL AUTO_INCREMENT,
  `created_at` bigint NOT NULL,
  `account` varbinary(255) NOT NULL,
  `unit` varbinary(100) NOT NULL,
  `amount` bigint NOT NULL,
  `refused` tinyint(1) NOT NULL DEFAULT '0',
  `subject` varbinary(255) DEFAULT NULL,
  `run` bigint DEFAULT NULL,
  `shown_as` varbinary(16) DEFAULT NULL,
  `expires_at` bigint DEFAULT NULL,
  `memo` varbinary(1000) DEFAULT NULL,
  `counterpart` varbinary(255) DEFAULT NULL,
  `of_type` varbinary(100) DEFAULT NULL,
  `of_event_id` varbinary(500) DEFAULT NULL,
  `undone` bigint DEFAULT NULL,
  PRIMARY KEY (`type`,`event_id`,`origin`),
  KEY `by_id` (`id`),
  KEY `by_account` (`account`,`unit`,`id`)
) ENGINE=InnoDB AUTO_INCREMENT=8 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_entries` WRITE;
/*!40000 ALTER TABLE `onceward_entries` DISABLE KEYS */;
INSERT INTO `onceward_entries` VALUES (_binary '','78c144c9-0669-11f2-b54f-02fc00000001','recompute',6,1483506046910,'kim','points',15,0,'bonus',7,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `onceward_entries` VALUES ('gift','posted','post',1,1483506046839,'kim','points',100,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `onceward_entries` VALUES ('gift','refused','post',3,1483506046875,'kim','points',-500,1,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `onceward_entries` VALUES ('gift','reversed','post',2,1483506046860,'kim','points',30,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `onceward_entries` VALUES ('gift','reversed','reversal',5,1483506046889,'kim','points',-30,0,NULL,NULL,'reversal',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `onceward_entries` VALUES ('point','orders.processed','post',7,1483506046937,'kim','points',5,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
/*!40000 ALTER TABLE `onceward_entries` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_event_marks`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_event_marks` (
  `consumer` varbinary(100) NOT NULL,
  `event_id` varbinary(500) NOT NULL,
  `accepted_at` bigint NOT NULL,
  `accepted_by` bigint unsigned NOT NULL,
  `deliveries` bigint NOT NULL DEFAULT '1',
  `expires_at` bigint DEFAULT NULL,
  `refused` tinyint(1) NOT NULL DEFAULT '0',
  `rules` bigint DEFAULT NULL,
  `writes` bigint DEFAULT NULL,
  PRIMARY KEY (`consumer`,`event_id`),
  KEY `by_expiry` (`expires_at`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_event_marks` WRITE;
/*!40000 ALTER TABLE `onceward_event_marks` DISABLE KEYS */;
INSERT INTO `onceward_event_marks` VALUES ('orders','processed',1483506046930,503,2,NULL,0,-1322083166975026883,2055829061300008714);
INSERT INTO `onceward_event_marks` VALUES ('orders','refused',1483506046967,504,1,NULL,1,-3105941075359870786,496559260591891538);
INSERT INTO `onceward_event_marks` VALUES ('windowed','052d0a5230fb00048e99cf819b18461614c708eef15818be22154b81facd7b7d',1483506046993,510,1,4952466046993,0,7319109701782131039,4164785420782856641);
/*!40000 ALTER TABLE `onceward_event_marks` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_events_set_aside`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_events_set_aside` (
  `consumer` varbinary(100) NOT NULL,
  `digest` varbinary(21) NOT NULL,
  `id` bigint NOT NULL AUTO_INCREMENT,
  `received_at` bigint NOT NULL,
  `deliveries` bigint NOT NULL DEFAULT '1',
  `closed_at` bigint DEFAULT NULL,
  `was_conflict` tinyint(1) NOT NULL,
  `event_id` varbinary(500) DEFAULT NULL,
  `state` varbinary(16) NOT NULL,
  `reason` mediumblob NOT NULL,
  `headers` longblob NOT NULL,
  `body` longblob NOT NULL,
  PRIMARY KEY (`consumer`,`digest`),
  KEY `by_id` (`id`),
  KEY `by_event` (`event_id`),
  KEY `by_state` (`state`,`id`),
  KEY `by_closing` (`closed_at`)
) ENGINE=InnoDB AUTO_INCREMENT=3 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_events_set_aside` WRITE;
/*!40000 ALTER TABLE `onceward_events_set_aside` DISABLE KEYS */;
INSERT INTO `onceward_events_set_aside` VALUES ('orders',0x0118F7760F44C6B384A1C8A4D6A8789CFD3C9DB5ED,1,1483506046974,1,NULL,0,'refused','refused','entry point: the balance is too low','[["content-type","application/json"],["onceward-left-out","accept-encoding content-length host"]]','{"id": "refused", "member": "kim", "points": -700}');
INSERT INTO `onceward_events_set_aside` VALUES ('orders',0x0144F724B876F0FB734E191AD8FA4D791C6376B315,2,1483506046986,1,NULL,0,'rejected','rejected','entry point: account: event.member is missing','[["content-type","application/json"],["onceward-left-out","accept-encoding content-length host"]]','{"id": "rejected", "points": 1}');
/*!40000 ALTER TABLE `onceward_events_set_aside` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_jobs`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_jobs` (
  `key` varbinary(255) NOT NULL,
  `id` bigint NOT NULL AUTO_INCREMENT,
  `attempt` bigint NOT NULL,
  `token` bigint DEFAULT NULL,
  `started_at` bigint NOT NULL,
  `lease_until` bigint NOT NULL,
  `finished_at` bigint DEFAULT NULL,
  `exit_status` bigint DEFAULT NULL,
  PRIMARY KEY (`key`),
  KEY `by_id` (`id`),
  KEY `by_status` (`exit_status`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_jobs` WRITE;
/*!40000 ALTER TABLE `onceward_jobs` DISABLE KEYS */;
/*!40000 ALTER TABLE `onceward_jobs` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_ledger_entries`;
/*!50001 DROP VIEW IF EXISTS `onceward_ledger_entries`*/;
SET @saved_cs_client     = @@character_set_client;
/*!50503 SET character_set_client = utf8mb4 */;
/*!50001 CREATE VIEW `onceward_ledger_entries` AS SELECT 
 1 AS `id`,
 1 AS `created_at`,
 1 AS `account`,
 1 AS `unit`,
 1 AS `amount`,
 1 AS `origin`,
 1 AS `type`,
 1 AS `event_id`,
 1 AS `subject`,
 1 AS `run`,
 1 AS `exact_amount`,
 1 AS `expires_at`,
 1 AS `memo`,
 1 AS `counterpart`,
 1 AS `of_type`,
 1 AS `of_event_id`*/;
SET character_set_client = @saved_cs_client;
DROP TABLE IF EXISTS `onceward_ledger_lots`;
/*!50001 DROP VIEW IF EXISTS `onceward_ledger_lots`*/;
SET @saved_cs_client     = @@character_set_client;
/*!50503 SET character_set_client = utf8mb4 */;
/*!50001 CREATE VIEW `onceward_ledger_lots` AS SELECT 
 1 AS `id`,
 1 AS `entry_id`,
 1 AS `account`,
 1 AS `unit`,
 1 AS `expires_at`,
 1 AS `remaining`*/;
SET character_set_client = @saved_cs_client;
DROP TABLE IF EXISTS `onceward_locks`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_locks` (
  `name` varbinary(21) NOT NULL,
  `token` bigint NOT NULL,
  `fence` bigint NOT NULL,
  `lease_until` bigint NOT NULL,
  PRIMARY KEY (`name`),
  KEY `by_expiry` (`lease_until`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_locks` WRITE;
/*!40000 ALTER TABLE `onceward_locks` DISABLE KEYS */;
INSERT INTO `onceward_locks` VALUES (0x011E67600946638BA8713BBDCE4A60C87C4E25CFCE,-5773422922162116797,1483506046653000,4952466046653);
INSERT INTO `onceward_locks` VALUES (0x01D7F544260E785BA108C74DE95381599521C2C32C,7267655166492225716,1483506046621000,1483506046621);
/*!40000 ALTER TABLE `onceward_locks` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_lot_moves`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_lot_moves` (
  `account` varbinary(255) NOT NULL,
  `unit` varbinary(100) NOT NULL,
  `entry_id` bigint NOT NULL,
  `lot_id` bigint NOT NULL,
  `amount` bigint NOT NULL,
  PRIMARY KEY (`account`,`unit`,`entry_id`,`lot_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_lot_moves` WRITE;
/*!40000 ALTER TABLE `onceward_lot_moves` DISABLE KEYS */;
/*!40000 ALTER TABLE `onceward_lot_moves` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_lots`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_lots` (
  `id` bigint NOT NULL AUTO_INCREMENT,
  `account` varbinary(255) NOT NULL,
  `unit` varbinary(100) NOT NULL,
  `entry_id` bigint NOT NULL,
  `expires_at` bigint NOT NULL,
  `amount` bigint NOT NULL,
  `remaining` bigint NOT NULL DEFAULT '0',
  `expired` bigint NOT NULL DEFAULT '0',
  `owed` bigint NOT NULL DEFAULT '0',
  `owed_until` bigint NOT NULL DEFAULT '0',
  `is_open` tinyint(1) GENERATED ALWAYS AS ((`remaining` > 0)) STORED,
  PRIMARY KEY (`id`),
  KEY `by_entry` (`account`,`unit`,`entry_id`),
  KEY `open_lots` (`is_open`,`account`,`unit`,`expires_at`,`id`),
  KEY `by_expiry` (`is_open`,`expires_at`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_lots` WRITE;
/*!40000 ALTER TABLE `onceward_lots` DISABLE KEYS */;
/*!40000 ALTER TABLE `onceward_lots` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_migrations`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_migrations` (
  `version` bigint NOT NULL,
  `oldest_reader` bigint NOT NULL,
  PRIMARY KEY (`version`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_migrations` WRITE;
/*!40000 ALTER TABLE `onceward_migrations` DISABLE KEYS */;
INSERT INTO `onceward_migrations` VALUES (1,1);
/*!40000 ALTER TABLE `onceward_migrations` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_names`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_names` (
  `id` bigint NOT NULL,
  `names` longblob NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_names` WRITE;
/*!40000 ALTER TABLE `onceward_names` DISABLE KEYS */;
INSERT INTO `onceward_names` VALUES (1,'{"the consumer with the effect type coupon and the prefix windowed":["windowed"],"the consumer with the entry type point and the prefix orders":["orders"],"the event_id of orders":["{{ event.id }}"],"the event_id of windowed":["content"],"the key store of localhost:9874":["the database"],"the provider at the URL #c8b3b11527b3":["bare","keyed"],"the routes of localhost:9874":["{\\"methods\\":[\\"POST\\",\\"PATCH\\"],\\"identity\\":\\"the defaults\\",\\"routes\\":[{\\"path\\":\\"/accounts/{id}\\",\\"methods\\":[\\"POST\\",\\"PATCH\\"],\\"identity\\":\\"the defaults\\",\\"has_lock\\":true,\\"is_required\\":false}]}"]}');
/*!40000 ALTER TABLE `onceward_names` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_ordering_keys`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_ordering_keys` (
  `name` varbinary(255) NOT NULL,
  PRIMARY KEY (`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_ordering_keys` WRITE;
/*!40000 ALTER TABLE `onceward_ordering_keys` DISABLE KEYS */;
INSERT INTO `onceward_ordering_keys` VALUES ('kim');
/*!40000 ALTER TABLE `onceward_ordering_keys` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_polls`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_polls` (
  `id` varbinary(255) NOT NULL,
  `saved_at` bigint NOT NULL,
  `expires_at` bigint NOT NULL,
  `calls` longblob NOT NULL,
  PRIMARY KEY (`id`),
  KEY `by_expiry` (`expires_at`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_polls` WRITE;
/*!40000 ALTER TABLE `onceward_polls` DISABLE KEYS */;
/*!40000 ALTER TABLE `onceward_polls` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_providers`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_providers` (
  `name` varbinary(255) NOT NULL,
  `paused` tinyint(1) NOT NULL,
  PRIMARY KEY (`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_providers` WRITE;
/*!40000 ALTER TABLE `onceward_providers` DISABLE KEYS */;
INSERT INTO `onceward_providers` VALUES ('bare',1);
INSERT INTO `onceward_providers` VALUES ('keyed',1);
/*!40000 ALTER TABLE `onceward_providers` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_request_keys`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_request_keys` (
  `key` varbinary(1000) NOT NULL,
  `scope` varbinary(255) NOT NULL,
  `caller` varbinary(21) NOT NULL,
  `token` bigint NOT NULL,
  `ttl` bigint NOT NULL,
  `created_at` bigint NOT NULL,
  `lease_until` bigint NOT NULL,
  `deadline` bigint NOT NULL,
  `expires_at` bigint DEFAULT NULL,
  `harmless` tinyint(1) NOT NULL,
  `fingerprint` varbinary(21) NOT NULL,
  `twin` varbinary(21) DEFAULT NULL,
  `particulars` varbinary(255) NOT NULL,
  `summary` blob NOT NULL,
  `answer` longblob,
  PRIMARY KEY (`key`,`scope`,`caller`),
  UNIQUE KEY `twins` (`twin`,`key`,`scope`),
  KEY `by_expiry` (`expires_at`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_request_keys` WRITE;
/*!40000 ALTER TABLE `onceward_request_keys` DISABLE KEYS */;
INSERT INTO `onceward_request_keys` VALUES ('completed',_binary '',0x01E6F1BD0F12252BC7272F018F94D835A649BD6091,1982610391292040027,3153600000000,1483506046354,1483506049354,1483506106354,4952466046380,0,0x01966E584B192A52208F1DD3F466DD25BC93BD10B1,0x01966E584B192A52208F1DD3F466DD25BC93BD10B1,0x010056A5BF6FA63A97B5349F884FDA30AEC03ED6406AC599FC44F709D25BF9309BBB5A339FB7B729E36CFBE37D6C1A6AC8D1,'POST /orders',0x010100C900000003000000067365727665720000001A42617365485454502F302E3620507974686F6E2F332E31312E3700000004646174650000001D5361742C203032204A616E20323032372030353A30303A343620474D54000000086C6F636174696F6E000000092F6F72646572732F317B22616E7377657220746F223A2022636F6D706C65746564227D);
INSERT INTO `onceward_request_keys` VALUES ('crashed',_binary '',0x01E6F1BD0F12252BC7272F018F94D835A649BD6091,6427364330280334782,3153600000000,1483506048636,1483506051636,1483506108636,NULL,0,0x0128F414A663BA7FAE010801A2EAB957EF9C9F77D4,0x0128F414A663BA7FAE010801A2EAB957EF9C9F77D4,0x010056A5BF6FA63A97B5349F884FDA30AEC03ED6406AC599FC44F709D25BF9309BBB5A339FB798D0BC16542959BC1346C786,'POST /orders',NULL);
INSERT INTO `onceward_request_keys` VALUES ('declined',_binary '',0x01E6F1BD0F12252BC7272F018F94D835A649BD6091,-6966746827401306758,3153600000000,1483506046406,1483506049406,1483506106406,4952466046427,0,0x016B2911D9C9BED1DCCF94E8CF1BD95F4027F7F5AA,0x016B2911D9C9BED1DCCF94E8CF1BD95F4027F7F5AA,0x010056A5BF6FA63A97B5349F884FDA30AEC03ED6406AC599FC44F709D25BF9309BBB5A339FB712056E3FAEB4CA13FF31F382,'POST /orders',0x0101019000000003000000067365727665720000001A42617365485454502F302E3620507974686F6E2F332E31312E3700000004646174650000001D5361742C203032204A616E20323032372030353A30303A343620474D54000000086C6F636174696F6E000000092F6F72646572732F317B22616E7377657220746F223A20226465636C696E6564227D);
INSERT INTO `onceward_request_keys` VALUES ('locked',_binary '',0x01E6F1BD0F12252BC7272F018F94D835A649BD6091,-5773422922162116797,3153600000000,1483506046644,0,4952466046660,NULL,0,0x015ECDF3D71E0B50E8CF316157B06285DF2A8F86CD,0x015ECDF3D71E0B50E8CF316157B06285DF2A8F86CD,0x010056A5BF6FA63A97B5349F884FDA30AEC03ED6406AC599FC44F709D25BF9309BBB5A339FB7ACC40744671A441A305F6512,'POST /accounts/2',NULL);
INSERT INTO `onceward_request_keys` VALUES ('processing',_binary '',0x01E6F1BD0F12252BC7272F018F94D835A649BD6091,103801596004585569,3153600000000,1483506045829,4952466045829,1483506105829,NULL,0,0x0128F414A663BA7FAE010801A2EAB957EF9C9F77D4,0x0128F414A663BA7FAE010801A2EAB957EF9C9F77D4,0x010056A5BF6FA63A97B5349F884FDA30AEC03ED6406AC599FC44F709D25BF9309BBB5A339FB798D0BC16542959BC1346C786,'POST /orders',NULL);
INSERT INTO `onceward_request_keys` VALUES ('resolved',_binary '',0x01E6F1BD0F12252BC7272F018F94D835A649BD6091,1779549020292516698,3153600000000,1483506046537,0,1483506106537,4952466046813,0,0x01A27A793349F8A5B784FC8AEE3BD65BF94DC7A545,0x01A27A793349F8A5B784FC8AEE3BD65BF94DC7A545,0x010056A5BF6FA63A97B5349F884FDA30AEC03ED6406AC599FC44F709D25BF9309BBB5A339FB7ACC40744671A441A305F6512,'POST /orders',0x010000C800000000);
INSERT INTO `onceward_request_keys` VALUES ('unknown',_binary '',0x01E6F1BD0F12252BC7272F018F94D835A649BD6091,-6826245543024152792,3153600000000,1483506046459,0,1483506106459,NULL,0,0x01A27A793349F8A5B784FC8AEE3BD65BF94DC7A545,0x01A27A793349F8A5B784FC8AEE3BD65BF94DC7A545,0x010056A5BF6FA63A97B5349F884FDA30AEC03ED6406AC599FC44F709D25BF9309BBB5A339FB7ACC40744671A441A305F6512,'POST /orders',NULL);
INSERT INTO `onceward_request_keys` VALUES ('unlocked',_binary '',0x01E6F1BD0F12252BC7272F018F94D835A649BD6091,7267655166492225716,3153600000000,1483506046590,1483506049609,4952466046609,4952466046616,0,0x01E0B3C14C642A092848450A12A7DAC8E385BFF1AE,0x01E0B3C14C642A092848450A12A7DAC8E385BFF1AE,0x010056A5BF6FA63A97B5349F884FDA30AEC03ED6406AC599FC44F709D25BF9309BBB5A339FB7B729E36CFBE37D6C1A6AC8D1,'POST /accounts/1',0x010100C900000003000000067365727665720000001A42617365485454502F302E3620507974686F6E2F332E31312E3700000004646174650000001D5361742C203032204A616E20323032372030353A30303A343620474D54000000086C6F636174696F6E000000092F6F72646572732F317B22616E7377657220746F223A2022756E6C6F636B6564227D);
/*!40000 ALTER TABLE `onceward_request_keys` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_retentions`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_retentions` (
  `retention` bigint NOT NULL,
  `seen_at` bigint NOT NULL,
  PRIMARY KEY (`retention`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_retentions` WRITE;
/*!40000 ALTER TABLE `onceward_retentions` DISABLE KEYS */;
INSERT INTO `onceward_retentions` VALUES (3153600000000,1483506046355);
/*!40000 ALTER TABLE `onceward_retentions` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_stuck_consumers`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_stuck_consumers` (
  `process` bigint NOT NULL,
  `since` bigint NOT NULL,
  `seen_at` bigint NOT NULL,
  `consumer` varbinary(100) NOT NULL,
  `reason` mediumblob NOT NULL,
  PRIMARY KEY (`process`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_stuck_consumers` WRITE;
/*!40000 ALTER TABLE `onceward_stuck_consumers` DISABLE KEYS */;
/*!40000 ALTER TABLE `onceward_stuck_consumers` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_subjects`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_subjects` (
  `account` varbinary(255) NOT NULL,
  `unit` varbinary(100) NOT NULL,
  `subject` varbinary(255) NOT NULL,
  `run` bigint NOT NULL,
  `total` bigint NOT NULL,
  PRIMARY KEY (`account`,`unit`,`subject`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_subjects` WRITE;
/*!40000 ALTER TABLE `onceward_subjects` DISABLE KEYS */;
INSERT INTO `onceward_subjects` VALUES ('kim','points','bonus',7,15);
/*!40000 ALTER TABLE `onceward_subjects` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_tallies`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_tallies` (
  `id` bigint NOT NULL AUTO_INCREMENT,
  `name` varbinary(100) NOT NULL,
  `label` varbinary(255) NOT NULL,
  `amount` bigint NOT NULL DEFAULT '1',
  PRIMARY KEY (`id`)
) ENGINE=InnoDB AUTO_INCREMENT=30 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_tallies` WRITE;
/*!40000 ALTER TABLE `onceward_tallies` DISABLE KEYS */;
INSERT INTO `onceward_tallies` VALUES (1,'duplicate_events','orders',1);
INSERT INTO `onceward_tallies` VALUES (2,'calls','coupon',1);
INSERT INTO `onceward_tallies` VALUES (3,'calls','coupon',1);
INSERT INTO `onceward_tallies` VALUES (4,'succeeded','coupon',1);
INSERT INTO `onceward_tallies` VALUES (5,'succeeded','coupon',1);
INSERT INTO `onceward_tallies` VALUES (6,'calls','coupon',1);
INSERT INTO `onceward_tallies` VALUES (7,'succeeded','coupon',1);
INSERT INTO `onceward_tallies` VALUES (8,'calls','coupon',1);
INSERT INTO `onceward_tallies` VALUES (9,'call_errors','coupon',1);
INSERT INTO `onceward_tallies` VALUES (10,'failures','coupon',1);
INSERT INTO `onceward_tallies` VALUES (11,'calls','coupon',1);
INSERT INTO `onceward_tallies` VALUES (12,'call_errors','coupon',1);
INSERT INTO `onceward_tallies` VALUES (13,'failures','coupon',1);
INSERT INTO `onceward_tallies` VALUES (14,'calls','coupon',1);
INSERT INTO `onceward_tallies` VALUES (15,'calls','push',1);
INSERT INTO `onceward_tallies` VALUES (16,'calls','push',1);
INSERT INTO `onceward_tallies` VALUES (17,'call_errors','push',1);
INSERT INTO `onceward_tallies` VALUES (18,'calls','push',1);
INSERT INTO `onceward_tallies` VALUES (19,'call_errors','push',1);
INSERT INTO `onceward_tallies` VALUES (20,'calls','push',1);
INSERT INTO `onceward_tallies` VALUES (21,'call_errors','push',1);
INSERT INTO `onceward_tallies` VALUES (22,'calls','coupon',1);
INSERT INTO `onceward_tallies` VALUES (23,'call_errors','coupon',1);
INSERT INTO `onceward_tallies` VALUES (24,'calls','coupon',1);
INSERT INTO `onceward_tallies` VALUES (25,'call_errors','coupon',1);
INSERT INTO `onceward_tallies` VALUES (26,'resends','coupon',1);
INSERT INTO `onceward_tallies` VALUES (27,'succeeded','coupon',-1);
INSERT INTO `onceward_tallies` VALUES (28,'resends','push',1);
INSERT INTO `onceward_tallies` VALUES (29,'cancelled','coupon',1);
/*!40000 ALTER TABLE `onceward_tallies` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_tally_minutes`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_tally_minutes` (
  `minute` bigint NOT NULL,
  `name` varbinary(100) NOT NULL,
  `total` bigint NOT NULL,
  PRIMARY KEY (`minute`,`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_tally_minutes` WRITE;
/*!40000 ALTER TABLE `onceward_tally_minutes` DISABLE KEYS */;
/*!40000 ALTER TABLE `onceward_tally_minutes` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_tally_totals`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_tally_totals` (
  `name` varbinary(100) NOT NULL,
  `label` varbinary(255) NOT NULL,
  `total` bigint NOT NULL,
  PRIMARY KEY (`name`,`label`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_tally_totals` WRITE;
/*!40000 ALTER TABLE `onceward_tally_totals` DISABLE KEYS */;
/*!40000 ALTER TABLE `onceward_tally_totals` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_undoings`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_undoings` (
  `entry_id` bigint NOT NULL,
  `refunded` decimal(20,0) NOT NULL DEFAULT '0',
  `is_reversed` tinyint(1) NOT NULL DEFAULT '0',
  PRIMARY KEY (`entry_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_undoings` WRITE;
/*!40000 ALTER TABLE `onceward_undoings` DISABLE KEYS */;
INSERT INTO `onceward_undoings` VALUES (2,0,1);
/*!40000 ALTER TABLE `onceward_undoings` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `onceward_units`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `onceward_units` (
  `unit` varbinary(100) NOT NULL,
  `decimals` bigint NOT NULL,
  PRIMARY KEY (`unit`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `onceward_units` WRITE;
/*!40000 ALTER TABLE `onceward_units` DISABLE KEYS */;
/*!40000 ALTER TABLE `onceward_units` ENABLE KEYS */;
UNLOCK TABLES;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_abandon_request` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_abandon_request`(p_key BLOB, p_scope BLOB, p_caller BLOB, p_token BIGINT)
CALL onceward__change_request('abandon', p_key, p_scope, p_caller, p_token, NULL) ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_balance` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_balance`(p_account BLOB)
CALL onceward_balance_with(p_account, NULL) ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_balance_with` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_balance_with`(p_account BLOB, p_options MEDIUMBLOB)
BEGIN
    DECLARE v_digits VARCHAR(30) CHARSET utf8mb4;
    CALL onceward__balance(p_account, p_options, v_digits);
    IF LOCATE('.', v_digits) THEN
        CALL onceward__raise(CONCAT('the balance is ', v_digits, '; read it with onceward_exact_balance'));
    END IF;
    SELECT CAST(v_digits AS SIGNED) AS result;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_claim_request` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_claim_request`(
    p_key BLOB, p_scope BLOB, p_caller BLOB, p_token BIGINT, p_fingerprint BLOB, p_summary MEDIUMTEXT CHARSET utf8mb4,
    p_host TEXT CHARSET utf8mb4, p_transactional BOOLEAN
)
CALL onceward_claim_request_with(p_key, p_scope, p_caller, p_token, p_fingerprint, p_summary, p_host, p_transactional, NULL) ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_claim_request_with` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_claim_request_with`(
    p_key BLOB, p_scope BLOB, p_caller BLOB, p_token BIGINT, p_fingerprint BLOB, p_summary MEDIUMTEXT CHARSET utf8mb4,
    p_host TEXT CHARSET utf8mb4, p_transactional BOOLEAN, p_options MEDIUMBLOB
)
BEGIN
    DECLARE v_now, v_lease, v_timeout, v_ttl, v_token, v_lease_until, v_expires_at BIGINT;
    DECLARE v_on_mismatch, v_on_duplicate, v_on_unknown MEDIUMBLOB;
    DECLARE v_particulars, v_rivals_particulars, v_rivals_fingerprint VARBINARY(255);
    DECLARE v_answer LONGBLOB;
    DECLARE v_harmless, v_is_taken BOOLEAN;
    DECLARE v_decision VARBINARY(20) DEFAULT 'evict';
    DECLARE v_turns INT DEFAULT 0;
    DECLARE CONTINUE HANDLER FOR 1062 SET v_is_taken = TRUE;
    DECLARE CONTINUE HANDLER FOR NOT FOUND SET v_token = NULL;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__span_option(p_options, 'lease_ms', 30000, v_lease);
    CALL onceward__span_option(p_options, 'timeout_ms', 60000, v_timeout);
    CALL onceward__span_option(p_options, 'ttl_ms', 86400000, v_ttl);
    CALL onceward__word_option(p_options, 'on_mismatch', 'reject', 'replay', v_on_mismatch);
    CALL onceward__word_option(p_options, 'on_duplicate', 'replay', 'reject', v_on_duplicate);
    CALL onceward__word_option(p_options, 'on_unknown', 'hold', 'repeat', v_on_unknown);
    CALL onceward__no_more_options(p_options);
    IF (LENGTH(p_key) BETWEEN 1 AND 255 AND CONVERT(p_key USING latin1) COLLATE latin1_bin NOT REGEXP '[^ -~]') IS NOT TRUE THEN
        CALL onceward__raise('a key is 1 to 255 printable ASCII characters');
    ELSEIF p_scope IS NULL THEN
        CALL onceward__raise('a scope is text of at most 100 bytes');
    ELSEIF (LENGTH(p_caller) = 21 AND LENGTH(p_fingerprint) = 21) IS NOT TRUE THEN
        CALL onceward__raise('a digest is 21 bytes long');
    ELSEIF p_token IS NULL OR p_summary IS NULL OR p_transactional IS NULL THEN
        CALL onceward__raise('only the host may be NULL');
    END IF;
    IF p_scope <> '' THEN
        CALL onceward__check('scope', p_scope, 100);
    END IF;
    CALL onceward__request_particulars(p_host, p_fingerprint, v_particulars);
    CALL onceward__clock(v_now);

    -- Reading comes first, because an insert would wait for a holder that is about to commit, or is frozen there.
    SELECT token, lease_until, expires_at, harmless, fingerprint, particulars, answer
    INTO v_token, v_lease_until, v_expires_at, v_harmless, v_rivals_fingerprint, v_rivals_particulars, v_answer
    FROM onceward_request_keys WHERE `key` = p_key AND scope = p_scope AND caller = p_caller;
    WHILE v_decision = 'evict' AND v_turns < 8 DO
        SET v_turns = v_turns + 1, v_is_taken = FALSE;
        IF v_token IS NULL THEN
            INSERT INTO onceward_request_keys (
                `key`, scope, caller, token, fingerprint, particulars, harmless, summary, ttl, created_at, lease_until, deadline
            ) VALUES (
                p_key, p_scope, p_caller, p_token, p_fingerprint, v_particulars, p_transactional <> 0, LEFT(p_summary, 255), v_ttl,
                v_now, v_now + v_lease, v_now + v_timeout
            );
            IF v_is_taken THEN
                SELECT token, lease_until, expires_at, harmless, fingerprint, particulars, answer
                INTO v_token, v_lease_until, v_expires_at, v_harmless, v_rivals_fingerprint, v_rivals_particulars, v_answer
                FROM onceward_request_keys WHERE `key` = p_key AND scope = p_scope AND caller = p_caller LOCK IN SHARE MODE;
            ELSE
                SET v_decision = 'run';
            END IF;
        ELSEIF v_token = p_token AND v_answer IS NULL AND v_now < v_lease_until THEN
            SET v_decision = 'run';
        ELSE
            CALL onceward__judge_request(
                v_lease_until, v_expires_at, v_harmless, v_rivals_fingerprint, LEFT(v_answer, 4), v_rivals_particulars,
                v_now, p_fingerprint, v_particulars, v_on_mismatch, v_on_duplicate, v_on_unknown, v_decision
            );
            IF v_decision = 'evict' THEN
                SELECT token INTO v_token FROM onceward_request_keys
                WHERE `key` = p_key AND scope = p_scope AND caller = p_caller AND token = v_token
                    AND coalesce(expires_at, lease_until) <= v_now
                FOR UPDATE SKIP LOCKED;
                IF v_token IS NULL THEN
                    -- Another request is taking the key over, or its holder is committing.
                    SET v_decision = 'in_flight';
                ELSE
                    DELETE FROM onceward_request_keys WHERE `key` = p_key AND scope = p_scope AND caller = p_caller;
                    SET v_token = NULL;
                END IF;
            END IF;
        END IF;
    END WHILE;
    CALL onceward__end();
    CALL onceward__answer_retry(IF(v_decision = 'evict', 'in_flight', v_decision), v_answer);
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_complete_request` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_complete_request`(
    p_key BLOB, p_scope BLOB, p_caller BLOB, p_token BIGINT, p_status INT, p_headers MEDIUMBLOB, p_body LONGBLOB
)
CALL onceward_complete_request_with(p_key, p_scope, p_caller, p_token, p_status, p_headers, p_body, NULL) ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_complete_request_with` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_complete_request_with`(
    p_key BLOB, p_scope BLOB, p_caller BLOB, p_token BIGINT, p_status INT, p_headers MEDIUMBLOB, p_body LONGBLOB,
    p_options MEDIUMBLOB
)
BEGIN
    DECLARE v_threw MEDIUMBLOB;
    DECLARE v_answer LONGBLOB;
    DECLARE v_is_not_run, v_harmless BOOLEAN;
    DECLARE v_ending VARBINARY(10) DEFAULT 'lost';
    DECLARE v_now BIGINT;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__word_option(p_options, 'threw', 'false', 'true', v_threw);
    CALL onceward__no_more_options(p_options);
    CALL onceward__encode_answer(p_status, p_headers, p_body, v_answer, v_is_not_run);
    -- A renewal may have changed the row since the handler's snapshot, which MariaDB 11.6 and later would call a conflict.
    /*M!101108 SET STATEMENT innodb_snapshot_isolation = OFF FOR */
    SELECT max(harmless) INTO v_harmless FROM onceward_request_keys
    WHERE `key` = p_key AND scope = p_scope AND caller = p_caller AND token = p_token FOR UPDATE;
    IF v_harmless IS NOT NULL THEN
        CALL onceward__request_ending(v_harmless, p_status, v_is_not_run, v_threw = 'true', v_ending);
    END IF;
    IF v_ending = 'released' THEN
        DELETE FROM onceward_request_keys WHERE `key` = p_key AND scope = p_scope AND caller = p_caller AND answer IS NULL;
    ELSEIF v_ending = 'unknown' THEN
        UPDATE onceward_request_keys SET lease_until = 0 WHERE `key` = p_key AND scope = p_scope AND caller = p_caller AND answer IS NULL;
    ELSEIF v_ending = 'saved' THEN
        CALL onceward__clock(v_now);
        /*M!101108 SET STATEMENT innodb_snapshot_isolation = OFF FOR */
        UPDATE onceward_request_keys SET answer = v_answer, expires_at = v_now + ttl
        WHERE `key` = p_key AND scope = p_scope AND caller = p_caller;
    END IF;
    CALL onceward__end();
    SELECT CAST(v_ending AS CHAR CHARSET utf8mb4) AS result;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_confirm` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_confirm`(p_consumer BLOB, p_event_id BLOB)
BEGIN
    DECLARE v_marks, v_now BIGINT;
    DECLARE v_digest VARBINARY(21);
    -- An UPDATE that searched for these would lock the gaps beside them.
    DECLARE v_failures CURSOR FOR
        SELECT digest FROM onceward_events_set_aside FORCE INDEX (by_event)
        WHERE event_id = p_event_id AND consumer = p_consumer AND state NOT IN ('retried', 'conflict') AND digest < x'ff';
    DECLARE EXIT HANDLER FOR NOT FOUND SELECT v_now IS NOT NULL AS result;
    -- A plain read sees this transaction's own mark, and does not wait for a rival's. A rollback may also have
    -- brought back an expired mark that this connection made long ago.
    SELECT count(*) INTO v_marks FROM onceward_event_marks
    WHERE consumer = p_consumer AND event_id = p_event_id AND accepted_by = CONNECTION_ID()
        AND (expires_at <= @onceward_last_takeover) IS NOT TRUE;
    IF v_marks = 0 THEN
        SIGNAL SQLSTATE '25000' SET MESSAGE_TEXT = 'the event is not marked: it was not received, or its transaction was rolled back';
    END IF;
    OPEN v_failures;
    LOOP
        FETCH v_failures INTO v_digest;
        CALL onceward__clock(v_now);
        UPDATE onceward_events_set_aside SET closed_at = IF(headers = '', NULL, v_now), state = 'retried'
        WHERE consumer = p_consumer AND digest = v_digest AND state NOT IN ('retried', 'conflict');
    END LOOP;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_declare_unit` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_declare_unit`(p_unit BLOB, p_decimals DECIMAL(50, 30))
BEGIN
    DECLARE v_declared BIGINT;
    DECLARE CONTINUE HANDLER FOR 1062 SELECT decimals INTO v_declared FROM onceward_units WHERE unit = p_unit LOCK IN SHARE MODE;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__check('unit', p_unit, 100);
    IF p_decimals IS NULL OR p_decimals NOT IN (1, 2, 3, 4, 5, 6, 7, 8, 9) THEN
        CALL onceward__raise('a unit may have from 1 to 9 decimal places');
    END IF;
    INSERT INTO onceward_units VALUES (p_unit, p_decimals);
    IF v_declared IS NULL THEN
        SELECT IF(count(*) = 0, p_decimals, 0) INTO v_declared FROM onceward_balances WHERE unit = p_unit;
    END IF;
    IF v_declared <> p_decimals THEN
        CALL onceward__raise(CONCAT('the unit ', p_unit, ' is in use, and its decimal places are ', v_declared, '; choose another name'));
    END IF;
    CALL onceward__end();
    SELECT TRUE AS result;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_end_guard` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_end_guard`(p_commit BOOLEAN)
BEGIN
    IF p_commit THEN
        RELEASE SAVEPOINT onceward_guard;
        COMMIT AND NO CHAIN NO RELEASE;
    ELSE
        ROLLBACK AND NO CHAIN NO RELEASE;
    END IF;
    SET autocommit = @onceward_autocommit <> 0;
    START TRANSACTION;
    SELECT TRUE AS result;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_enqueue` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_enqueue`(p_type BLOB, p_event_id BLOB, p_payload MEDIUMBLOB)
CALL onceward_enqueue_with(p_type, p_event_id, p_payload, NULL) ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_enqueue_with` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_enqueue_with`(
    p_type BLOB, p_event_id BLOB, p_payload MEDIUMBLOB,
    p_options MEDIUMBLOB
)
BEGIN
    DECLARE v_key VARBINARY(2567);
    DECLARE v_recipient, v_ordering_key, v_is_checked MEDIUMBLOB;
    DECLARE v_traceparent, v_tracestate MEDIUMTEXT CHARSET utf8mb4 COLLATE utf8mb4_bin;
    DECLARE v_now, v_due BIGINT;
    DECLARE v_is_repeat, v_is_same BOOLEAN DEFAULT FALSE;
    DECLARE CONTINUE HANDLER FOR 1062 SET v_is_repeat = TRUE;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__check('effect type', p_type, 100);
    CALL onceward__check('event id', p_event_id, 500);
    CALL onceward__check('payload', p_payload, 1572864);
    CALL onceward__add_to_key(v_key, p_type);
    CALL onceward__add_to_key(v_key, p_event_id);
    IF p_options IS NOT NULL THEN
        CALL onceward__option(p_options, 'recipient', v_recipient);
        CALL onceward__option(p_options, 'ordering_key', v_ordering_key);
        CALL onceward__whole_option(p_options, 'not_before_ms', v_due);
        CALL onceward__option(p_options, 'traceparent', v_traceparent);
        CALL onceward__option(p_options, 'tracestate', v_tracestate);
        -- Rust has read the payload itself, and allows deeper nesting than MariaDB.
        CALL onceward__option(p_options, 'is_checked', v_is_checked);
        CALL onceward__no_more_options(p_options);
        IF LENGTH(v_traceparent) <> 55 OR v_traceparent NOT REGEXP '^00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$' THEN
            SET v_traceparent = NULL;
        END IF;
        IF v_traceparent IS NULL OR LENGTH(v_tracestate) NOT BETWEEN 1 AND 512 OR v_tracestate REGEXP '[^ -~]' THEN
            SET v_tracestate = NULL;
        END IF;
        IF v_recipient <> '' THEN
            CALL onceward__check('recipient', v_recipient, 255);
            CALL onceward__add_to_key(v_key, v_recipient);
        END IF;
        IF v_ordering_key IS NOT NULL THEN
            CALL onceward__check('ordering key', v_ordering_key, 255);
            INSERT INTO onceward_ordering_keys VALUES (v_ordering_key) ON DUPLICATE KEY UPDATE name = name;
        END IF;
    END IF;
    IF v_is_checked IS NULL THEN
        CALL onceward__check_json(p_payload);
    END IF;

    CALL onceward__clock(v_now);
    SET v_due = greatest(v_now, coalesce(v_due, 0));
    INSERT INTO onceward_effect_keys (`key`, type, event_id, recipient, ordering_key, payload, created_at, traceparent, tracestate)
    VALUES (v_key, p_type, p_event_id, coalesce(v_recipient, ''), v_ordering_key, p_payload, v_now, v_traceparent, v_tracestate);
    IF v_is_repeat THEN
        CALL onceward__has_payload(v_key, p_payload, v_is_same);
    ELSE
        INSERT INTO onceward_effect_queue (id, type, ordering_key, due_at, waiting_since)
        VALUES (LAST_INSERT_ID(), p_type, v_ordering_key, v_due, v_due);
    END IF;
    IF v_is_same THEN
        INSERT INTO onceward_tallies (name, label) VALUES ('duplicate_effects', p_type);
    END IF;
    CALL onceward__end();
    SELECT CASE WHEN NOT v_is_repeat THEN 'created' WHEN v_is_same THEN 'duplicate' ELSE 'conflict' END AS result;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_exact_balance` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_exact_balance`(p_account BLOB)
CALL onceward_exact_balance_with(p_account, NULL) ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_exact_balance_with` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_exact_balance_with`(p_account BLOB, p_options MEDIUMBLOB)
BEGIN
    DECLARE v_digits VARCHAR(30) CHARSET utf8mb4;
    CALL onceward__balance(p_account, p_options, v_digits);
    SELECT v_digits AS result;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_forget_refusal` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_forget_refusal`(
    p_consumer BLOB, p_event_id BLOB, p_operator BLOB, p_reason TEXT CHARSET utf8mb4
)
BEGIN
    DECLARE v_now BIGINT;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__check('operator', p_operator, 100);
    CALL onceward__check('reason', p_reason, 2000);
    DELETE FROM onceward_event_marks WHERE consumer = p_consumer AND event_id = p_event_id AND refused;
    IF ROW_COUNT() = 0 THEN
        CALL onceward__raise(CONCAT(QUOTE(p_consumer), ' has not refused the event ', QUOTE(p_event_id)));
    END IF;
    CALL onceward__clock(v_now);
    INSERT INTO onceward_audit (at, operator, action, target, reason, detail)
    VALUES (v_now, p_operator, 'events.forget_refusal', p_event_id, p_reason, p_consumer);
    CALL onceward__end();
    SELECT TRUE AS result;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_grant_access` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_grant_access`(
    p_user VARCHAR(255) CHARSET utf8mb4, p_host VARCHAR(255) CHARSET utf8mb4, p_level VARBINARY(100)
)
    SQL SECURITY INVOKER
BEGIN
    DECLARE v_grant TEXT CHARSET utf8mb4;
    DECLARE v_grants CURSOR FOR
        SELECT CONCAT(CASE
            WHEN table_type = 'VIEW' OR table_name IN ('onceward_migrations', 'onceward_lots', 'onceward_lot_moves', 'onceward_units')
                THEN 'SELECT'
            WHEN table_name IN ('onceward_entries', 'onceward_audit') THEN 'SELECT, INSERT'
            ELSE 'SELECT, INSERT, UPDATE, DELETE'
        END, ' ON `', CONVERT(table_name USING utf8mb4), '`') COLLATE utf8mb4_bin
        FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name REGEXP '^onceward_[a-z_]+$'
            AND (p_level = 'service' OR table_type = 'VIEW' OR table_name = 'onceward_migrations')
        UNION ALL
        SELECT CONCAT('EXECUTE ON PROCEDURE `', CONVERT(routine_name USING utf8mb4), '`') COLLATE utf8mb4_bin
        FROM information_schema.routines
        WHERE routine_schema = DATABASE() AND routine_name REGEXP '^onceward_[a-z_]+$' AND routine_name <> 'onceward_grant_access'
            AND CASE
                WHEN routine_name REGEXP '^onceward_(exact_)?balance' THEN TRUE
                WHEN routine_name REGEXP '^onceward_(_|forget_refusal)' THEN p_level = 'service'
                ELSE p_level <> 'read'
            END;
    DECLARE EXIT HANDLER FOR NOT FOUND SELECT TRUE AS result;
    IF p_level IS NULL OR p_level NOT IN ('read', 'write', 'service') THEN
        CALL onceward__raise('the level must be read, write or service');
    END IF;
    OPEN v_grants;
    LOOP
        FETCH v_grants INTO v_grant;
        SET @onceward_grant = CONCAT('GRANT ', v_grant, ' TO `', REPLACE(p_user, '`', '``'), '`@`', REPLACE(p_host, '`', '``'), '`');
        PREPARE onceward_grant FROM @onceward_grant;
        EXECUTE onceward_grant;
        DEALLOCATE PREPARE onceward_grant;
    END LOOP;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_guard` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_guard`()
BEGIN
    SET @onceward_autocommit = @@autocommit;
    SET autocommit = 0;
    SAVEPOINT onceward_guard;
    SELECT TRUE AS result;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_in_transaction` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_in_transaction`()
BEGIN
    DECLARE EXIT HANDLER FOR 1305 SELECT FALSE AS result;
    IF @@autocommit THEN
        SAVEPOINT onceward_call;
        RELEASE SAVEPOINT onceward_call;
    END IF;
    SELECT TRUE AS result;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_post` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_post`(p_type BLOB, p_event_id BLOB, p_account BLOB, p_amount TEXT CHARSET utf8mb4)
CALL onceward__post(p_type, p_event_id, p_account, p_amount, NULL, FALSE) ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_post_with` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_post_with`(
    p_type BLOB, p_event_id BLOB, p_account BLOB, p_amount TEXT CHARSET utf8mb4,
    p_options MEDIUMBLOB
)
CALL onceward__post(p_type, p_event_id, p_account, p_amount, p_options, FALSE) ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_receive` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_receive`(p_consumer BLOB, p_event_id BLOB)
CALL onceward_receive_with(p_consumer, p_event_id, NULL) ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_receive_with` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_receive_with`(p_consumer BLOB, p_event_id BLOB, p_options MEDIUMBLOB)
BEGIN
    DECLARE v_keep_for BIGINT;
    DECLARE v_is_new BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    IF @onceward_is_alone THEN
        SIGNAL SQLSTATE '25000' SET MESSAGE_TEXT =
            'onceward_receive needs a transaction, or a crash before your writes would lose the event; turn autocommit off';
    END IF;
    CALL onceward__check('consumer', p_consumer, 100);
    CALL onceward__check('event id', p_event_id, 500);
    IF p_options IS NOT NULL THEN
        CALL onceward__span_option(p_options, 'keep_for_ms', NULL, v_keep_for);
        CALL onceward__no_more_options(p_options);
    END IF;
    CALL onceward__mark(p_consumer, p_event_id, v_keep_for, v_is_new);
    CALL onceward__end();
    SELECT v_is_new AS result;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_recompute` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_recompute`(
    p_account BLOB, p_subject BLOB, p_run TEXT CHARSET utf8mb4, p_total TEXT CHARSET utf8mb4
)
CALL onceward_recompute_with(p_account, p_subject, p_run, p_total, NULL) ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_recompute_with` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_recompute_with`(
    p_account BLOB, p_subject BLOB, p_run TEXT CHARSET utf8mb4, p_total TEXT CHARSET utf8mb4,
    p_options MEDIUMBLOB
)
BEGIN
    DECLARE v_unit MEDIUMBLOB;
    DECLARE v_number DECIMAL(50, 30);
    DECLARE v_run, v_total, v_latest_run, v_latest_total, v_now, v_balance, v_decimals, v_difference BIGINT;
    DECLARE v_is_repeat BOOLEAN DEFAULT FALSE;
    DECLARE CONTINUE HANDLER FOR 1062 SET v_is_repeat = TRUE;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__check('subject', p_subject, 255);
    CALL onceward__number('run', p_run, v_number);
    CALL onceward__whole('run', v_number, v_run);
    CALL onceward__number('total', p_total, v_number);
    CALL onceward__unit_option(p_options, v_unit);
    CALL onceward__no_more_options(p_options);
    CALL onceward__lock_sides(p_account, NULL, v_unit, v_now);
    CALL onceward__open_account(p_account, v_unit, v_now, v_balance, v_decimals);
    CALL onceward__steps('total', v_number, v_unit, v_decimals, v_total);

    -- Inserting first, because a locking read of a missing row would lock a gap.
    INSERT INTO onceward_subjects VALUES (p_account, v_unit, p_subject, v_run, 0);
    SELECT run, total INTO v_latest_run, v_latest_total FROM onceward_subjects
    WHERE account = p_account AND unit = v_unit AND subject = p_subject FOR UPDATE;
    IF NOT v_is_repeat OR v_run > v_latest_run THEN
        CALL onceward__whole('difference', 0.0 + v_total - v_latest_total, v_difference);
        UPDATE onceward_subjects SET run = v_run, total = v_total WHERE account = p_account AND unit = v_unit AND subject = p_subject;
    END IF;
    IF v_difference <> 0 THEN
        INSERT INTO onceward_entries (type, event_id, origin, account, unit, subject, run, amount, created_at)
        VALUES ('', UUID(), 'recompute', p_account, v_unit, p_subject, v_run, v_difference, v_now);
        IF v_difference > 0 THEN
            CALL onceward__add_lasting(p_account, v_unit, v_difference);
        ELSE
            CALL onceward__take_back_lasting(p_account, v_unit, LAST_INSERT_ID(), 0.0 - v_difference);
        END IF;
    END IF;
    CALL onceward__end();
    SELECT CASE
        WHEN v_difference <> 0 THEN 'posted'
        WHEN v_run < v_latest_run THEN 'stale'
        WHEN v_total = v_latest_total THEN 'unchanged'
        ELSE 'conflict'
    END AS result;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_refund` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_refund`(
    p_type BLOB, p_event_id BLOB, p_of_type BLOB,
    p_of_event_id BLOB, p_amount TEXT CHARSET utf8mb4
)
CALL onceward_refund_with(p_type, p_event_id, p_of_type, p_of_event_id, p_amount, NULL) ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_refund_with` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_refund_with`(
    p_type BLOB, p_event_id BLOB, p_of_type BLOB,
    p_of_event_id BLOB, p_amount TEXT CHARSET utf8mb4, p_options MEDIUMBLOB
)
BEGIN
    DECLARE v_memo MEDIUMBLOB;
    DECLARE v_amount DECIMAL(50, 30);
    DECLARE v_expires_at BIGINT;
    DECLARE v_result VARBINARY(16);
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__check('entry type', p_type, 100);
    CALL onceward__check('event id', p_event_id, 500);
    CALL onceward__check('entry type', p_of_type, 100);
    CALL onceward__check('event id', p_of_event_id, 500);
    CALL onceward__positive(p_amount, v_amount);
    CALL onceward__expiry_option(p_options, v_expires_at);
    CALL onceward__memo_option(p_options, v_memo);
    CALL onceward__no_more_options(p_options);
    CALL onceward__undo(p_type, p_event_id, p_of_type, p_of_event_id, v_amount, v_expires_at, v_memo, v_result);
    IF v_result IS NULL THEN
        SELECT IF(count(*) = 0, 'missing', 'conflict') INTO v_result FROM onceward_entries
        WHERE type = p_type AND event_id = p_event_id AND origin = 'post' AND account <> '' LOCK IN SHARE MODE;
    END IF;
    CALL onceward__end();
    SELECT CAST(v_result AS CHAR CHARSET utf8mb4) AS result;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_release_request` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_release_request`(p_key BLOB, p_scope BLOB, p_caller BLOB, p_token BIGINT)
CALL onceward__change_request('release', p_key, p_scope, p_caller, p_token, NULL) ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_renew_request` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_renew_request`(p_key BLOB, p_scope BLOB, p_caller BLOB, p_token BIGINT)
CALL onceward__change_request('renew', p_key, p_scope, p_caller, p_token, NULL) ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_renew_request_with` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_renew_request_with`(
    p_key BLOB, p_scope BLOB, p_caller BLOB, p_token BIGINT, p_options MEDIUMBLOB
)
CALL onceward__change_request('renew', p_key, p_scope, p_caller, p_token, p_options) ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_reverse` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_reverse`(p_type BLOB, p_event_id BLOB)
CALL onceward__reverse(p_type, p_event_id, TRUE) ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_set_aside` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_set_aside`(
    p_consumer BLOB, p_event_id BLOB, p_state BLOB, p_reason LONGTEXT CHARSET utf8mb4, p_body LONGBLOB
)
CALL onceward_set_aside_with(p_consumer, p_event_id, p_state, p_reason, p_body, NULL) ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_set_aside_with` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_set_aside_with`(
    p_consumer BLOB, p_event_id BLOB, p_state BLOB, p_reason LONGTEXT CHARSET utf8mb4,
    p_body LONGBLOB, p_options MEDIUMBLOB
)
BEGIN
    DECLARE v_headers MEDIUMTEXT CHARSET utf8mb4;
    DECLARE v_pairs MEDIUMBLOB;
    DECLARE v_digest VARBINARY(21);
    DECLARE v_keep_for, v_now BIGINT;
    DECLARE v_is_kept, v_is_filled_in BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__check('consumer', p_consumer, 100);
    IF p_event_id IS NOT NULL OR p_state = 'refused' THEN
        CALL onceward__check('event id', p_event_id, 500);
    END IF;
    CALL onceward__option(p_options, 'headers', v_headers);
    CALL onceward__span_option(p_options, 'keep_for_ms', NULL, v_keep_for);
    CALL onceward__no_more_options(p_options);
    SET v_headers = coalesce(v_headers, '{}');
    IF p_state IS NULL OR p_state NOT IN ('rejected', 'refused') THEN
        CALL onceward__raise('the state must be rejected or refused');
    ELSEIF p_reason IS NULL OR p_body IS NULL OR NOT JSON_VALID(v_headers) OR JSON_TYPE(v_headers) <> 'OBJECT' THEN
        CALL onceward__raise('give a reason, a body, and the headers as a JSON object');
    END IF;

    CALL onceward__clock(v_now);
    IF p_state = 'refused' THEN
        CALL onceward__mark(p_consumer, p_event_id, v_keep_for, v_is_kept);
        UPDATE onceward_event_marks SET refused = TRUE WHERE consumer = p_consumer AND event_id = p_event_id AND v_is_kept;
    ELSE
        SELECT count(*) = 0 INTO v_is_kept FROM onceward_event_marks
        WHERE consumer = p_consumer AND event_id = p_event_id AND (expires_at IS NULL OR expires_at > v_now);
    END IF;
    CALL onceward__header_pairs(v_headers, v_pairs);
    IF NOT v_is_kept THEN
        CALL onceward__find_watch(p_consumer, p_event_id, v_digest, v_is_filled_in);
        SET v_is_kept = v_is_filled_in IS NOT NULL AND NOT v_is_filled_in;
        UPDATE onceward_events_set_aside
        SET reason = CONCAT(reason, x'0a', CAST(LEFT(p_reason, 1800) AS BINARY)), body = p_body, headers = v_pairs
        WHERE consumer = p_consumer AND digest = v_digest AND v_is_kept;
    ELSE
        -- With no id, the headers may be all that tells two events apart.
        CALL onceward__digest('event', coalesce(p_event_id, v_pairs), p_body, v_digest);
        INSERT INTO onceward_events_set_aside (consumer, digest, event_id, state, was_conflict, reason, body, headers, received_at)
        VALUES (p_consumer, v_digest, p_event_id, p_state, FALSE, LEFT(p_reason, 2000), p_body, v_pairs, v_now)
        ON DUPLICATE KEY UPDATE state = p_state, closed_at = NULL, reason = LEFT(p_reason, 2000), deliveries = deliveries + 1;
    END IF;
    CALL onceward__end();
    SELECT v_is_kept AS result;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_sweep` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_sweep`()
BEGIN
    DECLARE v_now, v_keys, v_marks, v_tallies, v_accounts BIGINT;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__clock(v_now);
    CALL onceward__sweep_keys(v_now, 1000, v_keys);
    CALL onceward__sweep_marks(v_now, 1000, v_marks);
    CALL onceward__fold_tallies(v_now, 1000, v_tallies);
    CALL onceward__expire_accounts(100, v_accounts);
    CALL onceward__end();
    SELECT v_accounts > 0 OR greatest(v_keys, v_marks, v_tallies) = 1000 AS result;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_transfer` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_transfer`(
    p_type BLOB, p_event_id BLOB, p_from_account BLOB,
    p_to_account BLOB, p_amount TEXT CHARSET utf8mb4
)
CALL onceward_transfer_with(p_type, p_event_id, p_from_account, p_to_account, p_amount, NULL) ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_transfer_with` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_transfer_with`(
    p_type BLOB, p_event_id BLOB, p_giver BLOB,
    p_taker BLOB, p_amount TEXT CHARSET utf8mb4, p_options MEDIUMBLOB
)
BEGIN
    DECLARE v_unit, v_memo MEDIUMBLOB;
    DECLARE v_amount DECIMAL(50, 30);
    DECLARE v_now, v_balance, v_decimals, v_takers_decimals, v_moved, v_given, v_taken, v_until BIGINT;
    DECLARE v_result VARBINARY(16);
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__check('entry type', p_type, 100);
    CALL onceward__check('event id', p_event_id, 500);
    CALL onceward__check('account', p_taker, 255);
    CALL onceward__positive(p_amount, v_amount);
    CALL onceward__unit_option(p_options, v_unit);
    CALL onceward__memo_option(p_options, v_memo);
    CALL onceward__no_more_options(p_options);
    IF p_giver = p_taker THEN
        CALL onceward__raise('a transfer needs two different accounts');
    END IF;
    CALL onceward__lock_sides(p_giver, p_taker, v_unit, v_now);
    CALL onceward__open_account(p_taker, v_unit, v_now, v_balance, v_takers_decimals);
    CALL onceward__open_account(p_giver, v_unit, v_now, v_balance, v_decimals);
    IF v_decimals <> v_takers_decimals THEN
        CALL onceward__raise('one of the accounts was opened before its unit had decimal places');
    END IF;
    CALL onceward__steps('amount', v_amount, v_unit, v_decimals, v_moved);
    CALL onceward__begin_call(
        p_type, p_event_id, p_giver, v_unit, -v_moved, v_balance < v_moved, v_now, NULL, v_memo, p_taker, NULL, NULL, NULL, v_given, v_result
    );
    IF v_result IS NULL OR v_result = 'reversed' THEN
        CALL onceward__append(p_type, p_event_id, 'post 2', p_taker, v_unit, v_moved, v_now, NULL, v_memo, p_giver, NULL, NULL, v_taken);
    END IF;
    IF v_result = 'reversed' THEN
        CALL onceward__append(p_type, p_event_id, 'reversal 2', p_taker, v_unit, -v_moved, v_now, NULL, NULL, p_giver, NULL, NULL, v_taken);
        CALL onceward__append(p_type, p_event_id, 'reversal', p_giver, v_unit, v_moved, v_now, NULL, NULL, p_taker, NULL, NULL, v_given);
    ELSEIF v_result IS NULL THEN
        CALL onceward__spend(p_giver, v_unit, v_given, v_moved, v_until);
        CALL onceward__hand_over(p_giver, p_taker, v_unit, v_given, v_taken, v_moved, v_now);
    END IF;
    CALL onceward__end();
    SELECT CAST(coalesce(v_result, 'posted') AS CHAR CHARSET utf8mb4) AS result;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_unwatch` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_unwatch`(p_consumer BLOB, p_event_id BLOB)
BEGIN
    DECLARE v_digest VARBINARY(21);
    DECLARE v_is_filled_in BOOLEAN;
    CALL onceward__find_watch(p_consumer, p_event_id, v_digest, v_is_filled_in);
    IF v_is_filled_in THEN
        CALL onceward__raise('the event was set aside in the transaction that received it; roll that back first');
    END IF;
    DELETE FROM onceward_events_set_aside WHERE consumer = p_consumer AND digest = v_digest;
    SELECT v_digest IS NOT NULL AS result;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward_watch` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward_watch`(p_consumer BLOB, p_event_id BLOB)
BEGIN
    DECLARE v_now BIGINT;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__check('consumer', p_consumer, 100);
    CALL onceward__check('event id', p_event_id, 500);
    CALL onceward__clock(v_now);
    INSERT INTO onceward_events_set_aside (consumer, digest, event_id, state, was_conflict, body, headers, received_at, reason)
    VALUES (
        p_consumer, CONCAT(x'ff', UNHEX(REPLACE(UUID(), '-', ''))), p_event_id, 'rejected', FALSE, '', '[]', v_now,
        'Partly committed by DDL, TRUNCATE or a COMMIT in its handler. Finish it by hand, and then dismiss it.'
    );
    CALL onceward__end();
    SELECT TRUE AS result;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__abort` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__abort`()
BEGIN
    -- A deadlock has rolled back the whole transaction already.
    DECLARE EXIT HANDLER FOR 1305 BEGIN END;
    DO LAST_INSERT_ID(@onceward_callers_id);
    IF @onceward_is_alone THEN
        ROLLBACK AND NO CHAIN NO RELEASE;
    ELSE
        ROLLBACK TO SAVEPOINT onceward_call;
        RELEASE SAVEPOINT onceward_call;
    END IF;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__add_lasting` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__add_lasting`(p_account VARBINARY(255), p_unit VARBINARY(100), p_amount DECIMAL(20))
BEGIN
    DECLARE EXIT HANDLER FOR SQLSTATE '22003' CALL onceward__raise('the balance would not fit in 64 bits');
    UPDATE onceward_balances SET balance = balance + p_amount WHERE account = p_account AND unit = p_unit;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__add_to_key` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__add_to_key`(INOUT p_key VARBINARY(2567), p_part VARBINARY(500))
BEGIN
    DECLARE v_place INT DEFAULT 1;
    DECLARE v_byte VARBINARY(1);
    IF CONVERT(p_part USING utf8mb4) COLLATE utf8mb4_bin NOT REGEXP '[^A-Za-z0-9._@-]' THEN
        SET p_key = CONCAT_WS(':', p_key, p_part);
    ELSE
        SET p_key = CONCAT_WS(':', p_key, '');
        WHILE v_place <= LENGTH(p_part) DO
            SET v_byte = SUBSTR(p_part, v_place, 1), v_place = v_place + 1;
            SET p_key = CONCAT(p_key, IF(
                LOCATE(v_byte, _binary 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._@-'),
                v_byte, CONCAT('%', HEX(v_byte))
            ));
        END WHILE;
    END IF;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__answer_retry` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__answer_retry`(p_decision VARBINARY(20), p_answer LONGBLOB)
BEGIN
    DECLARE v_status INT;
    DECLARE v_fields, v_place BIGINT;
    DECLARE v_headers MEDIUMBLOB;
    DECLARE v_body LONGBLOB;
    IF p_decision = 'replay' THEN
        IF ASCII(p_answer) <> 1 THEN
            SIGNAL SQLSTATE 'XX001' SET MESSAGE_TEXT = 'the saved answer is from a newer version';
        END IF;
        SET v_status = CONV(HEX(SUBSTR(p_answer, 3, 2)), 16, 10), v_fields = 2 * CONV(HEX(SUBSTR(p_answer, 5, 4)), 16, 10), v_place = 9;
        WHILE v_fields > 0 DO
            SET v_place = v_place + 4 + CONV(HEX(SUBSTR(p_answer, v_place, 4)), 16, 10), v_fields = v_fields - 1;
            IF (v_place - 1 <= LENGTH(p_answer)) IS NOT TRUE THEN
                SIGNAL SQLSTATE 'XX001' SET MESSAGE_TEXT = 'the saved answer is damaged';
            END IF;
        END WHILE;
        IF SUBSTR(p_answer, 2, 1) <> x'00' THEN
            SET v_headers = SUBSTR(p_answer, 9, v_place - 9), v_body = SUBSTR(p_answer, v_place);
        ELSEIF v_status >= 400 THEN
            -- "Already done" would hide that the request failed.
            SET v_headers = '', v_body = '';
        ELSE
            SET p_decision = 'answer_lost', v_status = NULL;
        END IF;
        SET v_headers = CONCAT(v_headers, x'00000013', 'idempotent-replayed', x'00000004', 'true');
    END IF;
    SELECT CAST(CASE p_decision
        WHEN 'replay' THEN 'replayed'
        WHEN 'destination_changed' THEN 'credential_changed'
        WHEN 'answer_lost' THEN 'already_done'
        WHEN 'unknown' THEN 'outcome_unknown'
        ELSE p_decision
    END AS CHAR CHARSET utf8mb4) AS outcome, CASE p_decision
        WHEN 'in_flight' THEN 'A request with this key is still running. Retry with the same key to get its answer.'
        WHEN 'key_reused' THEN 'This key was first used with another method, path, query or body. Use a new key for a new request.'
        WHEN 'credential_changed' THEN 'This key was first used for another account, so this request was neither run nor replayed.'
        WHEN 'destination_changed' THEN 'This key was first used for another host or API, so this request was neither run nor replayed.'
        WHEN 'already_done' THEN 'A request with this key has been processed.'
        WHEN 'answer_lost' THEN 'A request with this key has been processed, but its answer was too large to save, or was lost.'
        WHEN 'unknown' THEN 'An earlier request with this key may have been processed, so it was not run again. '
            'Do not use a new key: keep this one until the outcome has been settled.'
    END AS detail, v_status AS status, v_headers AS headers, v_body AS body;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__append` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__append`(
    p_type VARBINARY(100), p_event_id VARBINARY(500), p_origin VARBINARY(16), p_account VARBINARY(255), p_unit VARBINARY(100),
    p_amount DECIMAL(20), p_now BIGINT, p_expires_at BIGINT, p_memo VARBINARY(1000), p_counterpart VARBINARY(255),
    p_of_type VARBINARY(100), p_of_event_id VARBINARY(500), OUT p_entry BIGINT
)
BEGIN
    DECLARE v_amount BIGINT;
    CALL onceward__whole('amount', p_amount, v_amount);
    INSERT INTO onceward_entries (
        type, event_id, origin, account, unit, amount, created_at, expires_at, memo, counterpart, of_type, of_event_id, shown_as
    ) VALUES (
        p_type, p_event_id, p_origin, p_account, p_unit, v_amount, p_now, p_expires_at, p_memo, p_counterpart, p_of_type, p_of_event_id,
        CASE WHEN p_origin <> 'post 2' THEN 'reversal' WHEN p_of_type IS NULL THEN 'transfer' ELSE 'refund' END
    );
    SET p_entry = LAST_INSERT_ID();
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__balance` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__balance`(p_account BLOB, p_options MEDIUMBLOB, OUT p_digits VARCHAR(30) CHARSET utf8mb4)
BEGIN
    DECLARE v_unit MEDIUMBLOB;
    DECLARE v_now BIGINT;
    DECLARE v_balance DECIMAL(28, 9);
    CALL onceward__check('account', p_account, 255);
    CALL onceward__unit_option(p_options, v_unit);
    CALL onceward__no_more_options(p_options);
    CALL onceward__clock(v_now);
    SELECT coalesce(max(CAST(b.balance - IF(b.next_expiry <= v_now, (
        SELECT coalesce(sum(remaining), 0) FROM onceward_lots FORCE INDEX (open_lots)
        WHERE is_open = TRUE AND account = p_account AND unit = v_unit AND expires_at <= v_now
    ), 0) AS DECIMAL(28, 9)) / CAST(pow(10, b.decimals) AS SIGNED)), 0) INTO v_balance
    FROM onceward_balances AS b WHERE b.account = p_account AND b.unit = v_unit;
    SET p_digits = TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM v_balance));
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__begin` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__begin`()
BEGIN
    -- Outside a transaction, a savepoint is gone at once.
    DECLARE CONTINUE HANDLER FOR 1305 SET @onceward_is_alone = TRUE;
    SET @onceward_is_alone = FALSE, @onceward_callers_id = LAST_INSERT_ID();
    IF @@autocommit THEN
        SAVEPOINT onceward_call;
        RELEASE SAVEPOINT onceward_call;
    END IF;
    IF @onceward_is_alone THEN
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        START TRANSACTION;
    END IF;
    SAVEPOINT onceward_call;
    CALL onceward__require_durability();
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__begin_call` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__begin_call`(
    p_type VARBINARY(100), p_event_id VARBINARY(500), p_account VARBINARY(255), p_unit VARBINARY(100), p_amount BIGINT,
    p_is_refused BOOLEAN, p_now BIGINT, p_expires_at BIGINT, p_memo VARBINARY(1000), p_counterpart VARBINARY(255),
    p_of_type VARBINARY(100), p_of_event_id VARBINARY(500), p_undone BIGINT, OUT p_entry BIGINT, OUT p_result VARBINARY(16)
)
appending: BEGIN
    DECLARE v_is_taken, v_is_early_reversal, v_is_same, v_was_refused BOOLEAN;
    DECLARE CONTINUE HANDLER FOR 1062 SET v_is_taken = TRUE;
    REPEAT
        SET v_is_taken = FALSE;
        INSERT INTO onceward_entries (
            type, event_id, origin, account, unit, amount, refused, created_at, expires_at, memo, counterpart,
            of_type, of_event_id, undone, shown_as
        ) VALUES (
            p_type, p_event_id, 'post', p_account, p_unit, p_amount, p_is_refused, p_now, p_expires_at, p_memo, p_counterpart,
            p_of_type, p_of_event_id, p_undone, CASE WHEN p_of_type IS NOT NULL THEN 'refund' WHEN p_counterpart IS NOT NULL THEN 'transfer' END
        );
        IF v_is_taken THEN
            SELECT account = '', refused, (account, unit, coalesce(undone, amount), of_type, of_event_id, counterpart)
                <=> (p_account, p_unit, coalesce(p_undone, p_amount), p_of_type, p_of_event_id, p_counterpart)
            INTO v_is_early_reversal, v_was_refused, v_is_same
            FROM onceward_entries WHERE type = p_type AND event_id = p_event_id AND origin = 'post' LOCK IN SHARE MODE;
            IF NOT v_is_early_reversal THEN
                SET p_result = CASE WHEN NOT v_is_same THEN 'conflict' WHEN v_was_refused THEN 'refused' ELSE 'duplicate' END;
                LEAVE appending;
            END IF;
            DELETE FROM onceward_entries WHERE type = p_type AND event_id = p_event_id AND origin = 'post';
            -- A refund cannot be reversed, so one that was cancelled beforehand is refused.
            SET p_result = 'reversed', p_is_refused = p_is_refused OR p_of_type IS NOT NULL;
        END IF;
    UNTIL NOT v_is_taken END REPEAT;
    SET p_entry = LAST_INSERT_ID(), p_result = IF(p_is_refused, 'refused', p_result);
    IF p_result = 'reversed' THEN
        INSERT INTO onceward_undoings (entry_id, is_reversed) VALUES (p_entry, TRUE);
    END IF;
END; ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__change_request` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__change_request`(
    p_change VARBINARY(10), p_key BLOB, p_scope BLOB, p_caller BLOB, p_token BIGINT, p_options MEDIUMBLOB
)
BEGIN
    DECLARE v_now, v_lease BIGINT;
    DECLARE v_is_held BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__span_option(p_options, 'lease_ms', 30000, v_lease);
    CALL onceward__no_more_options(p_options);
    CALL onceward__clock(v_now);
    SELECT count(*) INTO v_is_held FROM onceward_request_keys
    WHERE `key` = p_key AND scope = p_scope AND caller = p_caller AND token = p_token AND answer IS NULL
        AND (p_change <> 'renew' OR (lease_until <> 0 AND (NOT harmless OR v_now < deadline)))
    FOR UPDATE;
    IF v_is_held AND p_change = 'release' THEN
        DELETE FROM onceward_request_keys WHERE `key` = p_key AND scope = p_scope AND caller = p_caller;
    ELSEIF v_is_held AND p_change = 'abandon' THEN
        UPDATE onceward_request_keys SET lease_until = 0 WHERE `key` = p_key AND scope = p_scope AND caller = p_caller;
    ELSEIF v_is_held THEN
        UPDATE onceward_request_keys
        SET lease_until = v_now + v_lease, deadline = IF(harmless, deadline, greatest(deadline, v_now + v_lease))
        WHERE `key` = p_key AND scope = p_scope AND caller = p_caller;
    END IF;
    CALL onceward__end();
    SELECT v_is_held AS result;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__check` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__check`(p_what VARBINARY(20), p_value LONGBLOB, p_max_bytes INT)
BEGIN
    DECLARE v_text LONGTEXT CHARSET utf8mb4;
    DECLARE EXIT HANDLER FOR 1366 CALL onceward__raise(CONCAT('the ', p_what, ' is not UTF-8 text; connect with utf8mb4'));
    IF p_value IS NULL OR LENGTH(p_value) = 0 THEN
        CALL onceward__raise(CONCAT('the ', p_what, ' is empty'));
    ELSEIF LENGTH(p_value) > p_max_bytes THEN
        CALL onceward__raise(CONCAT('the ', p_what, ' is ', LENGTH(p_value), ' bytes long; the limit is ', p_max_bytes));
    ELSEIF LOCATE(x'00', p_value) THEN
        CALL onceward__raise(CONCAT('the ', p_what, ' contains a NUL character'));
    END IF;
    SET v_text = p_value;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__check_json` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__check_json`(p_payload MEDIUMTEXT CHARSET utf8mb4)
BEGIN
    IF NOT JSON_VALID(p_payload) /*M! OR REGEXP_REPLACE(p_payload, '(?-i)"(?:[^"\\\\]++|\\\\["\\\\/bfnrtu])*+"', '')
        REGEXP '"|[-.](?![0-9])|[0-9]e(?![-+]?[0-9])' */
    THEN
        CALL onceward__raise('the payload is not JSON, or is nested too deeply for this database');
    END IF;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__clear_payload` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__clear_payload`(p_effect BIGINT)
BEGIN
    DECLARE v_key VARBINARY(2567);
    DECLARE v_payload MEDIUMBLOB;
    DECLARE v_digest VARBINARY(33);
    SELECT `key`, payload INTO v_key, v_payload FROM onceward_effect_keys FORCE INDEX (by_id) WHERE id = p_effect;
    IF v_payload IS NOT NULL THEN
        CALL onceward__payload_digest(v_payload, v_digest);
        UPDATE onceward_effect_keys SET payload = NULL, payload_digest = v_digest WHERE `key` = v_key;
    END IF;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__clock` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__clock`(OUT p_now BIGINT)
SET p_now = TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) DIV 1000; ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__digest` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__digest`(p_purpose BLOB, p_first LONGBLOB, p_second LONGBLOB, OUT p_digest VARBINARY(21))
SET p_digest = CONCAT(x'01', LEFT(UNHEX(SHA2(CONCAT_WS('',
        UNHEX(LPAD(HEX(LENGTH(p_purpose)), 16, '0')), p_purpose,
        UNHEX(LPAD(HEX(LENGTH(p_first)), 16, '0')), p_first,
        UNHEX(LPAD(HEX(LENGTH(p_second)), 16, '0')), p_second
    ), 256)), 20)); ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__earn` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__earn`(
    p_account VARBINARY(255), p_unit VARBINARY(100), p_entry BIGINT, p_amount BIGINT, p_expires_at BIGINT, p_now BIGINT
)
BEGIN
    IF p_expires_at IS NULL OR p_amount = 0 THEN
        CALL onceward__add_lasting(p_account, p_unit, p_amount);
    ELSE
        INSERT INTO onceward_lots (account, unit, entry_id, expires_at, amount) VALUES (p_account, p_unit, p_entry, p_expires_at, p_amount);
        CALL onceward__fill_lot(p_account, p_unit, p_entry, LAST_INSERT_ID(), p_expires_at, p_amount, p_now);
    END IF;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__encode_answer` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__encode_answer`(
    p_status INT, p_headers MEDIUMBLOB, p_body LONGBLOB, OUT p_answer LONGBLOB, OUT p_is_not_run BOOLEAN
)
BEGIN
    DECLARE v_place, v_start BIGINT DEFAULT 1;
    DECLARE v_count INT DEFAULT 0;
    DECLARE v_name, v_value, v_kept MEDIUMBLOB DEFAULT '';
    IF (p_status BETWEEN 100 AND 999) IS NOT TRUE THEN
        CALL onceward__raise('a status is from 100 to 999');
    END IF;
    SET p_is_not_run = FALSE;
    WHILE (v_place > LENGTH(p_headers)) IS NOT TRUE DO
        CALL onceward__next_field(p_headers, v_place, v_name);
        SET v_start = v_place, v_name = LOWER(CONVERT(v_name USING latin1));
        CALL onceward__next_field(p_headers, v_place, v_value);
        IF (
            LENGTH(v_name) > 0 AND CONVERT(v_name USING latin1) COLLATE latin1_bin NOT REGEXP '[^-!#$%&''*+.^_`|~0-9a-z]'
            AND CONVERT(v_value USING latin1) COLLATE latin1_bin NOT REGEXP '[\\x00-\\x08\\x0a-\\x1f\\x7f]'
        ) IS NOT TRUE THEN
            CALL onceward__raise('headers are names and values in turn, each after its length, with no control characters');
        END IF;
        IF (v_name = 'retry-after' AND p_status = 503)
            OR (v_name = 'onceward-release' AND CONVERT(v_value USING latin1) REGEXP '^\\s*true\\s*$')
        THEN
            SET p_is_not_run = TRUE;
        END IF;
        IF v_name NOT IN (
            'connection', 'content-length', 'keep-alive', 'proxy-authenticate', 'set-cookie', 'te', 'trailer', 'transfer-encoding', 'upgrade'
        ) THEN
            SET v_count = v_count + 1,
                v_kept = CONCAT(v_kept, UNHEX(LPAD(HEX(LENGTH(v_name)), 8, '0')), v_name, SUBSTR(p_headers, v_start, v_place - v_start));
        END IF;
    END WHILE;
    SET p_answer = CONCAT(
        IF(p_body IS NULL, x'0100', x'0101'), UNHEX(LPAD(HEX(p_status), 4, '0')), UNHEX(LPAD(HEX(v_count), 8, '0')), v_kept, coalesce(p_body, '')
    );
    -- CONCAT gives NULL for a longer text, and that would look like a key with no answer.
    IF p_answer IS NULL THEN
        CALL onceward__raise('the answer is larger than max_allowed_packet');
    END IF;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__end` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__end`()
BEGIN
    -- The caller may be about to ask for the id of its own last insert.
    DO LAST_INSERT_ID(@onceward_callers_id);
    RELEASE SAVEPOINT onceward_call;
    IF @onceward_is_alone THEN
        COMMIT AND NO CHAIN NO RELEASE;
    END IF;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__expire` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__expire`(p_account VARBINARY(255), p_unit VARBINARY(100), p_now BIGINT, p_not_before BIGINT)
BEGIN
    DECLARE v_lot, v_expires_at, v_remaining, v_entry BIGINT;
    CALL onceward__first_lot(p_account, p_unit, v_lot, v_expires_at, v_remaining);
    WHILE v_expires_at <= p_now DO
        INSERT INTO onceward_entries (type, event_id, origin, account, unit, amount, created_at)
        VALUES ('', UUID(), 'expiry', p_account, p_unit, -v_remaining, greatest(v_expires_at, p_not_before));
        SET v_entry = LAST_INSERT_ID();
        CALL onceward__move_lot(p_account, p_unit, v_entry, v_lot, -v_remaining);
        UPDATE onceward_lots SET expired = expired + v_remaining WHERE id = v_lot;
        CALL onceward__add_lasting(p_account, p_unit, -v_remaining);
        CALL onceward__first_lot(p_account, p_unit, v_lot, v_expires_at, v_remaining);
    END WHILE;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__expire_accounts` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__expire_accounts`(p_most BIGINT, OUT p_done BIGINT)
BEGIN
    DECLARE v_now BIGINT;
    DECLARE v_account, v_unit VARBINARY(255);
    DECLARE v_is_free BOOLEAN;
    DECLARE v_due CURSOR FOR
        SELECT DISTINCT account, unit FROM (
            SELECT account, unit FROM onceward_lots FORCE INDEX (by_expiry)
            WHERE is_open = TRUE AND expires_at <= v_now ORDER BY expires_at LIMIT p_most
        ) AS due;
    CALL onceward__clock(v_now);
    SET p_done = 0;
    OPEN v_due;
    accounts: LOOP
        BEGIN
            DECLARE EXIT HANDLER FOR NOT FOUND SET v_account = NULL;
            FETCH v_due INTO v_account, v_unit;
        END;
        IF v_account IS NULL THEN LEAVE accounts; END IF;
        SELECT count(*) INTO v_is_free FROM onceward_balances WHERE account = v_account AND unit = v_unit FOR UPDATE SKIP LOCKED;
        IF v_is_free THEN
            CALL onceward__expire(v_account, v_unit, v_now, 0);
            SET p_done = p_done + 1;
        END IF;
    END LOOP;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__expiry_option` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__expiry_option`(INOUT p_options MEDIUMTEXT CHARSET utf8mb4, OUT p_expires_at BIGINT)
BEGIN
    CALL onceward__whole_option(p_options, 'expires_at_ms', p_expires_at);
    IF p_expires_at NOT BETWEEN 946684800000 AND 253402128000000 THEN
        CALL onceward__raise('expires_at must be in the years 2000 to 9999; leave it out for never');
    END IF;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__fill_lot` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__fill_lot`(
    p_account VARBINARY(255), p_unit VARBINARY(100), p_entry BIGINT, p_lot BIGINT, p_expires_at BIGINT, p_amount BIGINT, p_now BIGINT
)
BEGIN
    DECLARE v_kept BIGINT;
    SELECT IF(p_expires_at > p_now, p_amount + least(balance, 0), p_amount) INTO v_kept
    FROM onceward_balances WHERE account = p_account AND unit = p_unit FOR UPDATE;
    CALL onceward__add_lasting(p_account, p_unit, p_amount);
    IF v_kept > 0 THEN
        CALL onceward__move_lot(p_account, p_unit, p_entry, p_lot, v_kept);
        UPDATE onceward_balances SET next_expiry = p_expires_at, next_lot = p_lot
        WHERE account = p_account AND unit = p_unit AND (next_expiry IS NULL OR (p_expires_at, p_lot) < (next_expiry, next_lot));
        IF p_expires_at <= p_now THEN
            CALL onceward__expire(p_account, p_unit, p_now, p_now);
        END IF;
    END IF;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__find_watch` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__find_watch`(
    p_consumer BLOB, p_event_id BLOB, OUT p_digest VARBINARY(21), OUT p_is_filled_in BOOLEAN
)
BEGIN
    DECLARE EXIT HANDLER FOR NOT FOUND BEGIN END;
    SELECT digest, LOCATE(x'0a', reason) > 0 INTO p_digest, p_is_filled_in FROM onceward_events_set_aside FORCE INDEX (by_event)
    WHERE event_id = p_event_id AND consumer = p_consumer AND digest >= x'ff' AND state = 'rejected' ORDER BY id DESC LIMIT 1;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__first_lot` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__first_lot`(
    p_account VARBINARY(255), p_unit VARBINARY(100), OUT p_lot BIGINT, OUT p_expires_at BIGINT, OUT p_remaining BIGINT
)
BEGIN
    DECLARE v_expiry, v_lot BIGINT;
    SELECT next_expiry, next_lot INTO v_expiry, v_lot FROM onceward_balances WHERE account = p_account AND unit = p_unit FOR UPDATE;
    IF v_expiry IS NOT NULL THEN
        SELECT id, expires_at, remaining INTO p_lot, p_expires_at, p_remaining FROM onceward_lots FORCE INDEX (open_lots)
        WHERE is_open = TRUE AND account = p_account AND unit = p_unit
            AND (expires_at > v_expiry OR (expires_at = v_expiry AND id >= v_lot))
        ORDER BY expires_at, id LIMIT 1 FOR UPDATE;
        UPDATE onceward_balances SET next_expiry = p_expires_at, next_lot = p_lot WHERE account = p_account AND unit = p_unit;
    END IF;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__fold_tallies` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__fold_tallies`(p_now BIGINT, p_most BIGINT, OUT p_done BIGINT)
BEGIN
    DECLARE v_id, v_amount BIGINT;
    DECLARE v_name, v_label VARBINARY(255);
    -- In the order in which the server takes the totals' locks.
    DECLARE v_tallies CURSOR FOR
        SELECT * FROM (SELECT id, name, label, amount FROM onceward_tallies ORDER BY id LIMIT p_most FOR UPDATE SKIP LOCKED) AS taken
        ORDER BY name, label;
    DECLARE EXIT HANDLER FOR NOT FOUND DELETE FROM onceward_tally_minutes WHERE minute < p_now - 86400000;
    SET p_done = 0;
    OPEN v_tallies;
    LOOP
        FETCH v_tallies INTO v_id, v_name, v_label, v_amount;
        DELETE FROM onceward_tallies WHERE id = v_id;
        INSERT INTO onceward_tally_totals VALUES (v_name, v_label, v_amount) ON DUPLICATE KEY UPDATE total = total + v_amount;
        INSERT INTO onceward_tally_minutes VALUES (p_now DIV 60000 * 60000, v_name, greatest(v_amount, 0))
        ON DUPLICATE KEY UPDATE total = total + greatest(v_amount, 0);
        SET p_done = p_done + 1;
    END LOOP;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__give_back` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__give_back`(
    p_account VARBINARY(255), p_unit VARBINARY(100), p_entry BIGINT, p_first BIGINT, p_low BIGINT, p_high DECIMAL(20),
    p_expires_at BIGINT, p_now BIGINT
)
BEGIN
    DECLARE v_lot, v_size, v_expires_at, v_owed, v_owed_until, v_part, v_repaid BIGINT;
    DECLARE v_upto, v_renewed BIGINT DEFAULT 0;
    DECLARE v_lasting DECIMAL(20) DEFAULT p_high - p_low;
    DECLARE v_lots CURSOR FOR
        SELECT l.id, -m.amount, l.expires_at, l.owed, l.owed_until
        FROM onceward_lot_moves AS m STRAIGHT_JOIN onceward_lots AS l FORCE INDEX (PRIMARY) ON l.id = m.lot_id
        WHERE m.account = p_account AND m.unit = p_unit AND m.entry_id = p_first ORDER BY l.expires_at, l.id FOR UPDATE;
    OPEN v_lots;
    lots: LOOP
        BEGIN
            DECLARE EXIT HANDLER FOR NOT FOUND SET v_lot = NULL;
            FETCH v_lots INTO v_lot, v_size, v_expires_at, v_owed, v_owed_until;
        END;
        IF v_lot IS NULL THEN LEAVE lots; END IF;
        SET v_part = least(v_upto + v_size, p_high) - greatest(v_upto, p_low), v_upto = v_upto + v_size;
        IF v_part <= 0 THEN ITERATE lots; END IF;
        SET v_repaid = least(v_part, v_owed), v_lasting = v_lasting - v_part;
        UPDATE onceward_lots SET owed = v_owed - v_repaid, owed_until = IF(v_owed > v_repaid, v_owed_until, 0)
        WHERE id = v_lot AND v_repaid > 0;
        IF v_owed_until = 9223372036854775807 THEN
            SET v_lasting = v_lasting + v_repaid;
        ELSEIF v_owed_until <= p_now AND p_expires_at IS NOT NULL THEN
            SET v_renewed = v_renewed + v_repaid;
        ELSE
            CALL onceward__earn(p_account, p_unit, p_entry, v_repaid, v_owed_until, p_now);
        END IF;
        IF v_expires_at <= p_now AND p_expires_at IS NOT NULL THEN
            SET v_renewed = v_renewed + v_part - v_repaid;
        ELSE
            CALL onceward__fill_lot(p_account, p_unit, p_entry, v_lot, v_expires_at, v_part - v_repaid, p_now);
        END IF;
    END LOOP;
    CALL onceward__earn(p_account, p_unit, p_entry, v_renewed, p_expires_at, p_now);
    CALL onceward__add_lasting(p_account, p_unit, v_lasting);
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__hand_over` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__hand_over`(
    p_giver VARBINARY(255), p_taker VARBINARY(255), p_unit VARBINARY(100), p_given BIGINT, p_taken BIGINT, p_amount BIGINT, p_now BIGINT
)
BEGIN
    DECLARE v_expires_at, v_part BIGINT;
    -- These rows are this transaction's own.
    DECLARE v_parts CURSOR FOR
        SELECT l.expires_at, sum(-m.amount) FROM onceward_lot_moves AS m STRAIGHT_JOIN onceward_lots AS l ON l.id = m.lot_id
        WHERE m.account = p_giver AND m.unit = p_unit AND m.entry_id = p_given GROUP BY l.expires_at ORDER BY l.expires_at;
    OPEN v_parts;
    parts: LOOP
        BEGIN
            DECLARE EXIT HANDLER FOR NOT FOUND SET v_part = NULL;
            FETCH v_parts INTO v_expires_at, v_part;
        END;
        IF v_part IS NULL THEN LEAVE parts; END IF;
        CALL onceward__earn(p_taker, p_unit, p_taken, v_part, v_expires_at, p_now);
        SET p_amount = p_amount - v_part;
    END LOOP;
    CALL onceward__add_lasting(p_taker, p_unit, p_amount);
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__has_payload` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__has_payload`(p_key VARBINARY(2567), p_payload MEDIUMBLOB, OUT p_is_same BOOLEAN)
BEGIN
    DECLARE v_stored MEDIUMBLOB;
    DECLARE v_stored_digest, v_digest VARBINARY(33);
    SELECT payload, payload_digest INTO v_stored, v_stored_digest FROM onceward_effect_keys WHERE `key` = p_key LOCK IN SHARE MODE;
    SET p_is_same = v_stored <=> p_payload;
    IF NOT p_is_same THEN
        IF v_stored IS NOT NULL THEN
            CALL onceward__payload_digest(v_stored, v_stored_digest);
        END IF;
        CALL onceward__payload_digest(p_payload, v_digest);
        SET p_is_same = v_digest = v_stored_digest;
    END IF;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__header_pairs` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__header_pairs`(p_headers MEDIUMTEXT CHARSET utf8mb4, OUT p_pairs MEDIUMBLOB)
BEGIN
    DECLARE v_pair MEDIUMBLOB;
    DECLARE v_pairs CURSOR FOR
        SELECT CONCAT('[', JSON_QUOTE(h.name), ', ', JSON_QUOTE(coalesce(JSON_UNQUOTE(NULLIF(
            CAST(JSON_EXTRACT(p_headers, CONCAT('$.', JSON_QUOTE(h.name))) AS CHAR CHARSET utf8mb4), 'null'
        )), '')), ']')
        FROM JSON_TABLE(JSON_KEYS(p_headers), '$[*]' COLUMNS (name TEXT CHARSET utf8mb4 PATH '$')) AS h
        ORDER BY CAST(h.name AS BINARY);
    DECLARE EXIT HANDLER FOR NOT FOUND SET p_pairs = CONCAT('[', coalesce(p_pairs, ''), ']');
    OPEN v_pairs;
    LOOP
        FETCH v_pairs INTO v_pair;
        SET p_pairs = CONCAT_WS(', ', p_pairs, v_pair);
    END LOOP;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__judge_request` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__judge_request`(
    p_lease_until BIGINT, p_expires_at BIGINT, p_harmless BOOLEAN, p_rivals_fingerprint BLOB, p_answer BLOB, p_rivals_particulars BLOB,
    p_now BIGINT, p_fingerprint BLOB, p_particulars BLOB, p_on_mismatch BLOB, p_on_duplicate BLOB, p_on_unknown BLOB,
    OUT p_decision VARBINARY(20)
)
BEGIN
    DECLARE v_lapsed BOOLEAN DEFAULT coalesce(p_expires_at, p_lease_until) <= p_now;
    DECLARE v_changed BOOLEAN DEFAULT p_rivals_fingerprint <> p_fingerprint;
    DECLARE v_comparable BOOLEAN DEFAULT LENGTH(p_rivals_particulars) >= 50 AND ASCII(p_rivals_particulars) = 1;
    DECLARE v_is_error BOOLEAN DEFAULT ASCII(p_answer) = 1 AND SUBSTR(p_answer, 3, 2) >= x'0190';
    SET p_decision = CASE
        WHEN v_lapsed AND (p_expires_at IS NOT NULL OR p_harmless) THEN 'evict'
        -- A fingerprint of another version may differ for the same request.
        WHEN v_changed AND p_on_mismatch = 'reject' THEN IF(ASCII(p_rivals_fingerprint) = ASCII(p_fingerprint), 'key_reused', 'unknown')
        WHEN v_comparable AND SUBSTR(p_rivals_particulars, 15, 24) <> SUBSTR(p_particulars, 15, 24) THEN 'destination_changed'
        WHEN v_comparable AND SUBSTR(p_rivals_particulars, 3, 12) <> SUBSTR(p_particulars, 3, 12) THEN 'credential_changed'
        WHEN p_answer IS NOT NULL THEN IF(p_on_duplicate = 'reject' AND NOT v_is_error, 'already_done', 'replay')
        WHEN NOT v_lapsed THEN 'in_flight'
        WHEN p_on_unknown = 'repeat' AND NOT v_changed THEN 'evict'
        ELSE 'unknown'
    END;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__lock_account` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__lock_account`(p_account BLOB, p_unit BLOB)
BEGIN
    DECLARE v_decimals BIGINT;
    CALL onceward__check('account', p_account, 255);
    CALL onceward__check('unit', p_unit, 100);
    SELECT coalesce(max(decimals), 0) INTO v_decimals FROM onceward_units WHERE unit = p_unit LOCK IN SHARE MODE;
    INSERT INTO onceward_balances (account, unit, decimals) VALUES (p_account, p_unit, v_decimals)
    ON DUPLICATE KEY UPDATE balance = balance;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__lock_sides` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__lock_sides`(p_account BLOB, p_other BLOB, p_unit BLOB, OUT p_now BIGINT)
BEGIN
    IF p_other < p_account THEN
        CALL onceward__lock_account(p_other, p_unit);
    END IF;
    CALL onceward__lock_account(p_account, p_unit);
    IF p_other > p_account THEN
        CALL onceward__lock_account(p_other, p_unit);
    END IF;
    CALL onceward__clock(p_now);
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__mark` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__mark`(
    p_consumer VARBINARY(100), p_event_id VARBINARY(500), p_keep_for BIGINT, OUT p_is_new BOOLEAN
)
BEGIN
    DECLARE v_now, v_deliveries BIGINT;
    CALL onceward__clock(v_now);
    INSERT INTO onceward_event_marks (consumer, event_id, accepted_at, accepted_by, expires_at)
    VALUES (p_consumer, p_event_id, v_now, CONNECTION_ID(), v_now + p_keep_for)
    ON DUPLICATE KEY UPDATE deliveries = IF(expires_at <= v_now, 0, deliveries + 1);
    SELECT deliveries INTO v_deliveries FROM onceward_event_marks WHERE consumer = p_consumer AND event_id = p_event_id FOR UPDATE;
    SET p_is_new = v_deliveries <= 1;
    IF v_deliveries = 0 THEN
        SET @onceward_last_takeover = v_now;
        UPDATE onceward_event_marks SET deliveries = 1, accepted_at = v_now, accepted_by = CONNECTION_ID(),
            expires_at = v_now + p_keep_for, refused = FALSE, rules = NULL, writes = NULL
        WHERE consumer = p_consumer AND event_id = p_event_id;
    ELSEIF NOT p_is_new THEN
        INSERT INTO onceward_tallies (name, label) VALUES ('duplicate_events', p_consumer);
    END IF;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__memo_option` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__memo_option`(INOUT p_options MEDIUMTEXT CHARSET utf8mb4, OUT p_memo MEDIUMBLOB)
BEGIN
    CALL onceward__option(p_options, 'memo', p_memo);
    SET p_memo = NULLIF(p_memo, '');
    IF p_memo IS NOT NULL THEN
        CALL onceward__check('memo', p_memo, 1000);
    END IF;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__move_lot` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__move_lot`(
    p_account VARBINARY(255), p_unit VARBINARY(100), p_entry BIGINT, p_lot BIGINT, p_change BIGINT
)
BEGIN
    UPDATE onceward_lots SET remaining = remaining + p_change WHERE id = p_lot;
    UPDATE onceward_balances SET next_expiry = IF(in_lots + p_change = 0, NULL, next_expiry), in_lots = in_lots + p_change
    WHERE account = p_account AND unit = p_unit;
    INSERT INTO onceward_lot_moves VALUES (p_account, p_unit, p_entry, p_lot, p_change)
    ON DUPLICATE KEY UPDATE amount = amount + p_change;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__next_field` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__next_field`(p_bytes MEDIUMBLOB, INOUT p_place BIGINT, OUT p_field MEDIUMBLOB)
BEGIN
    DECLARE v_size BIGINT DEFAULT CONV(HEX(RPAD(SUBSTR(p_bytes, p_place, 4), 4, x'00')), 16, 10);
    SET p_place = p_place + 4 + v_size;
    SET p_field = IF(p_place - 1 <= LENGTH(p_bytes), SUBSTR(p_bytes, p_place - v_size, v_size), NULL);
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__no_more_options` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__no_more_options`(p_options MEDIUMTEXT CHARSET utf8mb4)
BEGIN
    IF p_options IS NOT NULL THEN
        CALL onceward__raise(CONCAT('unknown options: ', JSON_KEYS(p_options)));
    END IF;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__number` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__number`(p_what VARBINARY(20), p_text TEXT CHARSET utf8mb4, OUT p_number DECIMAL(50, 30))
BEGIN
    IF p_text IS NULL THEN
        CALL onceward__raise(CONCAT('the ', p_what, ' is NULL'));
    ELSEIF p_text NOT REGEXP '^[-+]?[0-9]+([.][0-9]{1,30}0*)?$' THEN
        CALL onceward__raise(CONCAT('the ', p_what, ' is not a number in plain digits, with at most 30 decimal places'));
    ELSEIF p_text REGEXP '^[-+]?0*[1-9][0-9]{19}' THEN
        CALL onceward__raise(CONCAT('the ', p_what, ' would not fit in 64 bits'));
    END IF;
    SET p_number = p_text;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__open_account` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__open_account`(
    p_account VARBINARY(255), p_unit VARBINARY(100), p_now BIGINT, OUT p_balance BIGINT, OUT p_decimals BIGINT
)
BEGIN
    DECLARE v_expiry BIGINT;
    SELECT balance, decimals, next_expiry INTO p_balance, p_decimals, v_expiry
    FROM onceward_balances WHERE account = p_account AND unit = p_unit FOR UPDATE;
    IF v_expiry <= p_now THEN
        CALL onceward__expire(p_account, p_unit, p_now, 0);
        SELECT balance INTO p_balance FROM onceward_balances WHERE account = p_account AND unit = p_unit FOR UPDATE;
    END IF;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__option` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__option`(
    INOUT p_options MEDIUMTEXT CHARSET utf8mb4, p_name VARCHAR(20) CHARSET utf8mb4, OUT p_value MEDIUMBLOB
)
BEGIN
    DECLARE v_json MEDIUMTEXT CHARSET utf8mb4;
    IF p_options IS NOT NULL THEN
        IF NOT JSON_VALID(p_options) OR JSON_TYPE(p_options) <> 'OBJECT' THEN
            CALL onceward__raise('the options must be a JSON object');
        END IF;
        SET v_json = JSON_EXTRACT(p_options, CONCAT('$.', p_name)), p_options = JSON_REMOVE(p_options, CONCAT('$.', p_name));
        -- MySQL has already rounded a long number.
        IF JSON_TYPE(v_json) = 'DOUBLE' THEN
            CALL onceward__raise(CONCAT('give ', p_name, ' as a string, or as a whole number that fits in 64 bits'));
        END IF;
        SET p_value = JSON_UNQUOTE(NULLIF(v_json, 'null')), p_options = IF(JSON_LENGTH(p_options) = 0, NULL, p_options);
    END IF;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__payload_digest` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__payload_digest`(p_payload MEDIUMTEXT CHARSET utf8mb4, OUT p_digest VARBINARY(33))
BEGIN
    DECLARE v_normal LONGTEXT CHARSET utf8mb4;
    BEGIN
        DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN END;
        /*M! SET v_normal = JSON_NORMALIZE(p_payload); */
         SET v_normal = CAST(REGEXP_REPLACE(
            p_payload, '"((?:[^"\\\\]++|\\\\.)*+)"|(-?[0-9][0-9.]{15,}+(?:[eE][-+]?[0-9]+)?)', '"$1$2$2"'
        ) AS JSON); 
    END;
    SET p_digest = CONCAT(x'01', UNHEX(SHA2(coalesce(v_normal, p_payload), 256)));
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__positive` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__positive`(p_text TEXT CHARSET utf8mb4, OUT p_amount DECIMAL(50, 30))
BEGIN
    CALL onceward__number('amount', p_text, p_amount);
    IF p_amount <= 0 THEN
        CALL onceward__raise(CONCAT('the amount must be positive, but is ', p_text));
    END IF;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__post` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__post`(
    p_type BLOB, p_event_id BLOB, p_account BLOB, p_amount TEXT CHARSET utf8mb4, p_options MEDIUMBLOB,
    p_may_overdraw BOOLEAN
)
BEGIN
    DECLARE v_unit MEDIUMBLOB DEFAULT 'points';
    DECLARE v_memo MEDIUMBLOB;
    DECLARE v_amount DECIMAL(50, 30);
    DECLARE v_expires_at, v_now, v_balance, v_decimals, v_change, v_entry, v_until BIGINT;
    DECLARE v_result VARBINARY(16);
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__check('entry type', p_type, 100);
    CALL onceward__check('event id', p_event_id, 500);
    CALL onceward__number('amount', p_amount, v_amount);
    IF p_options IS NOT NULL THEN
        CALL onceward__unit_option(p_options, v_unit);
        CALL onceward__expiry_option(p_options, v_expires_at);
        CALL onceward__memo_option(p_options, v_memo);
        CALL onceward__no_more_options(p_options);
    END IF;
    IF v_amount < 0 AND v_expires_at IS NOT NULL THEN
        CALL onceward__raise('only a credit or a refund can have an expires_at');
    END IF;
    CALL onceward__lock_sides(p_account, NULL, v_unit, v_now);
    CALL onceward__open_account(p_account, v_unit, v_now, v_balance, v_decimals);
    CALL onceward__steps('amount', v_amount, v_unit, v_decimals, v_change);
    CALL onceward__begin_call(
        p_type, p_event_id, p_account, v_unit, v_change, NOT p_may_overdraw AND v_change < 0 AND v_balance < 0.0 - v_change,
        v_now, v_expires_at, v_memo, NULL, NULL, NULL, NULL, v_entry, v_result
    );
    IF v_result = 'reversed' THEN
        CALL onceward__append(p_type, p_event_id, 'reversal', p_account, v_unit, 0.0 - v_change, v_now, NULL, NULL, NULL, NULL, NULL, v_entry);
    ELSEIF v_result IS NULL AND v_change < 0 THEN
        CALL onceward__spend(p_account, v_unit, v_entry, 0.0 - v_change, v_until);
    ELSEIF v_result IS NULL THEN
        CALL onceward__earn(p_account, v_unit, v_entry, v_change, v_expires_at, v_now);
    END IF;
    CALL onceward__end();
    SELECT CAST(coalesce(v_result, 'posted') AS CHAR CHARSET utf8mb4) AS result;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__raise` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__raise`(p_message TEXT CHARSET utf8mb4)
BEGIN
    SET p_message = LEFT(p_message, 128);
    SIGNAL SQLSTATE '22023' SET MESSAGE_TEXT = p_message;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__register_type` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__register_type`(p_type VARBINARY(100), p_provider VARBINARY(255), p_policy TEXT CHARSET utf8mb4)
BEGIN
    DECLARE v_provider VARBINARY(255);
    DECLARE v_policy TEXT CHARSET utf8mb4;
    DECLARE v_now BIGINT;
    INSERT INTO onceward_effect_types VALUES (p_type, p_provider, p_policy) ON DUPLICATE KEY UPDATE type = type;
    SELECT provider, policy INTO v_provider, v_policy FROM onceward_effect_types WHERE type = p_type FOR UPDATE;
    IF JSON_CONTAINS(v_policy, '{"money": true}') AND NOT JSON_CONTAINS(p_policy, '{"money": true}') THEN
        IF JSON_CONTAINS(p_policy, '{"on_unknown": "repeat"}') THEN
            CALL onceward__raise(
                'it is marked as money, so it cannot be repeated when in doubt; `onceward effects clear-money` removes the mark'
            );
        END IF;
        SET p_policy = JSON_MERGE_PATCH(p_policy, '{"money": true}');
    END IF;
    IF EXISTS (SELECT 1 FROM onceward_providers WHERE name = v_provider AND paused)
        AND NOT EXISTS (SELECT 1 FROM onceward_providers WHERE name = p_provider AND paused)
    THEN
        IF EXISTS (SELECT 1 FROM onceward_effect_types WHERE provider = p_provider) THEN
            CALL onceward__raise(
                'it would move from a paused provider to a running one; resume the old provider, or pause the new provider'
            );
        END IF;
        CALL onceward__clock(v_now);
        INSERT INTO onceward_providers VALUES (p_provider, TRUE) ON DUPLICATE KEY UPDATE paused = TRUE;
        INSERT INTO onceward_audit (at, operator, action, target, reason, detail)
        VALUES (v_now, 'onceward', 'providers.pause', p_provider, CONCAT('it took over ', p_type, ' from the paused ', v_provider), '');
    END IF;
    UPDATE onceward_effect_types SET provider = p_provider, policy = p_policy WHERE type = p_type;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__request_ending` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__request_ending`(
    p_transactional BOOLEAN, p_status INT, p_is_not_run BOOLEAN, p_threw BOOLEAN, OUT p_ending VARBINARY(10)
)
SET p_ending = CASE
        WHEN p_is_not_run OR p_status IN (401, 403, 408, 425, 429) THEN 'released'
        WHEN p_status BETWEEN 400 AND 499 THEN 'saved'
        WHEN p_transactional AND (p_threw OR p_status BETWEEN 500 AND 599) THEN 'released'
        WHEN p_threw OR p_status BETWEEN 502 AND 504 OR p_status BETWEEN 512 AND 599 THEN 'unknown'
        ELSE 'saved'
    END; ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__request_particulars` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__request_particulars`(
    p_host TEXT CHARSET utf8mb4, p_fingerprint VARBINARY(21), OUT p_particulars VARBINARY(255)
)
BEGIN
    DECLARE v_name TEXT CHARSET utf8mb4 DEFAULT LOWER(TRIM(TRAILING '.' FROM SUBSTRING_INDEX(p_host, ':', 1)));
    DECLARE v_headers, v_site, v_mount VARBINARY(21);
    CALL onceward__digest('headers', NULL, NULL, v_headers);
    CALL onceward__digest('site', '', IF(v_name REGEXP '^(\\[.*|[0-9.]*|localhost)$', NULL, v_name), v_site);
    CALL onceward__digest('mount', '', NULL, v_mount);
    -- The last part serves only to follow redirects, which these procedures do not.
    SET p_particulars = CONCAT(x'0100', SUBSTR(v_headers, 2, 12), SUBSTR(v_site, 2, 12), SUBSTR(v_mount, 2, 12), SUBSTR(p_fingerprint, 2, 12));
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__require_durability` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__require_durability`()
BEGIN
    IF @@innodb_flush_log_at_trx_commit NOT IN (1, 3) THEN
        SIGNAL SQLSTATE '55000'
        SET MESSAGE_TEXT = 'a crash could lose commits, so nothing was written; set innodb_flush_log_at_trx_commit = 1';
    ELSEIF @@log_bin AND @@sync_binlog <> 1 THEN
        SIGNAL SQLSTATE '55000' SET MESSAGE_TEXT = 'a crash could lose commits, so nothing was written; set sync_binlog = 1';
    END IF;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__reverse` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__reverse`(p_type BLOB, p_event_id BLOB, p_remembers BOOLEAN)
BEGIN
    DECLARE v_now BIGINT;
    DECLARE v_result VARBINARY(16);
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL onceward__abort(); RESIGNAL; END;
    CALL onceward__begin();
    CALL onceward__check('entry type', p_type, 100);
    CALL onceward__check('event id', p_event_id, 500);
    IF p_remembers THEN
        BEGIN
            DECLARE EXIT HANDLER FOR 1062 BEGIN END;
            CALL onceward__clock(v_now);
            INSERT INTO onceward_entries (type, event_id, origin, account, unit, amount, refused, created_at)
            VALUES (p_type, p_event_id, 'post', '', '', 0, TRUE, v_now);
        END;
    END IF;
    CALL onceward__undo(p_type, p_event_id, p_type, p_event_id, NULL, NULL, NULL, v_result);
    CALL onceward__end();
    SELECT CAST(coalesce(v_result, 'missing') AS CHAR CHARSET utf8mb4) AS result;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__span_option` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__span_option`(
    INOUT p_options MEDIUMTEXT CHARSET utf8mb4, p_name VARCHAR(20) CHARSET utf8mb4, p_usual BIGINT, OUT p_span BIGINT
)
BEGIN
    CALL onceward__whole_option(p_options, p_name, p_span);
    IF p_span <= 0 THEN
        CALL onceward__raise(CONCAT(p_name, ' must be longer than zero'));
    END IF;
    SET p_span = coalesce(p_span, p_usual);
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__spend` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__spend`(
    p_account VARBINARY(255), p_unit VARBINARY(100), p_entry BIGINT, p_amount DECIMAL(20), OUT p_until BIGINT
)
BEGIN
    DECLARE v_lot, v_remaining BIGINT DEFAULT 0;
    CALL onceward__add_lasting(p_account, p_unit, -p_amount);
    WHILE p_amount > 0 AND v_lot IS NOT NULL DO
        CALL onceward__first_lot(p_account, p_unit, v_lot, p_until, v_remaining);
        IF v_lot IS NOT NULL THEN
            CALL onceward__move_lot(p_account, p_unit, p_entry, v_lot, -least(p_amount, v_remaining));
            SET p_amount = p_amount - v_remaining;
        END IF;
    END WHILE;
    SET p_until = coalesce(p_until, 9223372036854775807);
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__steps` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__steps`(
    p_what VARBINARY(20), p_amount DECIMAL(50, 30), p_unit VARBINARY(100), p_decimals BIGINT, OUT p_steps BIGINT
)
BEGIN
    IF p_amount <> TRUNCATE(p_amount, p_decimals) THEN
        CALL onceward__raise(CONCAT('the ', p_what, ' is ', TRIM(TRAILING '0' FROM p_amount), IF(p_decimals = 0,
            ', which is not a whole number; round it, or use a unit with decimal places',
            CONCAT(', but the decimal places of ', p_unit, ' are ', p_decimals)
        )));
    END IF;
    CALL onceward__whole(p_what, p_amount * CAST(pow(10, p_decimals) AS SIGNED), p_steps);
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__sweep_keys` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__sweep_keys`(p_now BIGINT, p_most BIGINT, OUT p_done BIGINT)
BEGIN
    DECLARE v_key, v_scope, v_caller VARBINARY(1000);
    DECLARE v_keys CURSOR FOR
        SELECT `key`, scope, caller FROM onceward_request_keys FORCE INDEX (by_expiry)
        WHERE expires_at <= p_now OR (expires_at IS NULL AND harmless AND lease_until + ttl <= p_now)
        LIMIT p_most FOR UPDATE SKIP LOCKED;
    DECLARE EXIT HANDLER FOR NOT FOUND BEGIN END;
    SET p_done = 0;
    OPEN v_keys;
    LOOP
        FETCH v_keys INTO v_key, v_scope, v_caller;
        DELETE FROM onceward_request_keys WHERE `key` = v_key AND scope = v_scope AND caller = v_caller;
        SET p_done = p_done + 1;
    END LOOP;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__sweep_marks` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__sweep_marks`(p_now BIGINT, p_most BIGINT, OUT p_done BIGINT)
BEGIN
    DECLARE v_consumer, v_event_id VARBINARY(500);
    DECLARE v_marks CURSOR FOR
        SELECT consumer, event_id FROM onceward_event_marks FORCE INDEX (by_expiry) WHERE expires_at <= p_now
        LIMIT p_most FOR UPDATE SKIP LOCKED;
    DECLARE EXIT HANDLER FOR NOT FOUND BEGIN END;
    SET p_done = 0;
    OPEN v_marks;
    LOOP
        FETCH v_marks INTO v_consumer, v_event_id;
        DELETE FROM onceward_event_marks WHERE consumer = v_consumer AND event_id = v_event_id;
        SET p_done = p_done + 1;
    END LOOP;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__take_back` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__take_back`(
    p_account VARBINARY(255), p_unit VARBINARY(100), p_entry BIGINT, p_first BIGINT, p_low BIGINT, p_high BIGINT,
    OUT p_forgiven BIGINT
)
BEGIN
    DECLARE v_lot, v_size, v_remaining, v_expired, v_part, v_unspent, v_forgiven, v_until BIGINT;
    DECLARE v_upto, v_spent BIGINT DEFAULT 0;
    DECLARE v_lasting BIGINT DEFAULT p_high - p_low;
    DECLARE v_spent_lots MEDIUMBLOB;
    DECLARE v_lots CURSOR FOR
        SELECT id, amount, remaining, expired FROM onceward_lots FORCE INDEX (by_entry)
        WHERE account = p_account AND unit = p_unit AND entry_id = p_first ORDER BY expires_at, id FOR UPDATE;
    SET p_forgiven = 0;
    OPEN v_lots;
    lots: LOOP
        BEGIN
            DECLARE EXIT HANDLER FOR NOT FOUND SET v_lot = NULL;
            FETCH v_lots INTO v_lot, v_size, v_remaining, v_expired;
        END;
        IF v_lot IS NULL THEN LEAVE lots; END IF;
        SET v_part = least(v_upto + v_size, p_high) - greatest(v_upto, p_low), v_upto = v_upto + v_size;
        IF v_part <= 0 THEN ITERATE lots; END IF;
        SET v_unspent = least(v_part, v_remaining), v_forgiven = least(v_part - v_unspent, v_expired);
        SET p_forgiven = p_forgiven + v_forgiven, v_spent = v_spent + v_part - v_unspent - v_forgiven, v_lasting = v_lasting - v_part;
        IF p_entry IS NULL THEN ITERATE lots; END IF;
        UPDATE onceward_lots SET expired = expired - v_forgiven, owed = owed + v_part - v_unspent - v_forgiven WHERE id = v_lot;
        IF v_unspent > 0 THEN
            CALL onceward__move_lot(p_account, p_unit, p_entry, v_lot, -v_unspent);
            CALL onceward__add_lasting(p_account, p_unit, -v_unspent);
        END IF;
        IF v_part > v_unspent + v_forgiven THEN
            SET v_spent_lots = CONCAT_WS(',', v_spent_lots, v_lot);
        END IF;
    END LOOP;
    IF p_entry IS NOT NULL THEN
        CALL onceward__take_back_lasting(p_account, p_unit, p_entry, v_lasting);
        CALL onceward__spend(p_account, p_unit, p_entry, v_spent, v_until);
        UPDATE onceward_lots FORCE INDEX (by_entry) SET owed_until = greatest(owed_until, v_until)
        WHERE account = p_account AND unit = p_unit AND entry_id = p_first AND FIND_IN_SET(id, v_spent_lots);
    END IF;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__take_back_lasting` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__take_back_lasting`(
    p_account VARBINARY(255), p_unit VARBINARY(100), p_entry BIGINT, p_amount DECIMAL(20)
)
BEGIN
    DECLARE v_unspent, v_until BIGINT;
    SELECT least(p_amount, greatest(balance - in_lots, 0)) INTO v_unspent
    FROM onceward_balances WHERE account = p_account AND unit = p_unit FOR UPDATE;
    CALL onceward__add_lasting(p_account, p_unit, -v_unspent);
    CALL onceward__spend(p_account, p_unit, p_entry, p_amount - v_unspent, v_until);
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__undo` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__undo`(
    p_type VARBINARY(100), p_event_id VARBINARY(500), p_of_type VARBINARY(100), p_of_event_id VARBINARY(500),
    p_amount DECIMAL(50, 30), p_expires_at BIGINT, p_memo VARBINARY(1000), OUT p_result VARBINARY(16)
)
undoing: BEGIN
    DECLARE v_first, v_side, v_moved, v_now, v_balance, v_decimals, v_asked, v_low, v_forgiven, v_entry BIGINT;
    DECLARE v_account, v_counterpart VARBINARY(255);
    DECLARE v_unit VARBINARY(100);
    DECLARE v_is_refund, v_is_reversed BOOLEAN;
    DECLARE v_high, v_change DECIMAL(20);
    SELECT max(id), max(account), max(unit), max(amount), max(counterpart), max(of_type IS NOT NULL)
    INTO v_first, v_account, v_unit, v_moved, v_counterpart, v_is_refund FROM onceward_entries
    WHERE type = p_of_type AND event_id = p_of_event_id AND origin = 'post' AND NOT refused LOCK IN SHARE MODE;
    IF v_first IS NULL THEN
        LEAVE undoing;
    ELSEIF v_is_refund THEN
        CALL onceward__raise('a refund cannot be undone; post its amount again');
    END IF;
    CALL onceward__lock_sides(v_account, v_counterpart, v_unit, v_now);
    INSERT INTO onceward_undoings (entry_id) VALUES (v_first) ON DUPLICATE KEY UPDATE entry_id = entry_id;
    SELECT abs(CAST(v_moved AS DECIMAL(20))) - refunded, is_reversed INTO v_high, v_is_reversed
    FROM onceward_undoings WHERE entry_id = v_first FOR UPDATE;
    IF p_amount IS NULL AND v_is_reversed THEN
        SET p_result = 'duplicate';
        LEAVE undoing;
    END IF;
    -- Taking points back gives them no expiry.
    SET v_side = v_first, p_expires_at = IF(v_moved < 0, p_expires_at, NULL);
    sides: LOOP
        CALL onceward__open_account(v_account, v_unit, v_now, v_balance, v_decimals);
        IF p_amount IS NOT NULL THEN
            CALL onceward__steps('amount', p_amount, v_unit, v_decimals, v_asked);
        END IF;
        SET v_change = coalesce(v_asked, v_high), v_low = v_high - v_change;
        IF v_moved >= 0 THEN
            -- Points that have expired are not taken back again.
            CALL onceward__take_back(v_account, v_unit, NULL, v_side, v_low, v_high, v_forgiven);
            SET v_change = v_forgiven - v_change;
        END IF;
        IF p_amount IS NULL THEN
            CALL onceward__append(p_type, p_event_id, IF(v_side = v_first, 'reversal', 'reversal 2'), v_account, v_unit, v_change,
                v_now, NULL, NULL, v_counterpart, NULL, NULL, v_entry);
        ELSEIF v_side = v_first THEN
            CALL onceward__begin_call(p_type, p_event_id, v_account, v_unit, v_change, v_is_reversed OR v_low < 0,
                v_now, p_expires_at, p_memo, v_counterpart, p_of_type, p_of_event_id, v_asked, v_entry, p_result);
            IF p_result IS NOT NULL THEN LEAVE undoing; END IF;
        ELSE
            CALL onceward__append(p_type, p_event_id, 'post 2', v_account, v_unit, v_change,
                v_now, p_expires_at, p_memo, v_counterpart, p_of_type, p_of_event_id, v_entry);
        END IF;
        IF v_moved < 0 THEN
            CALL onceward__give_back(v_account, v_unit, v_entry, v_side, v_low, v_high, p_expires_at, v_now);
        ELSE
            CALL onceward__take_back(v_account, v_unit, v_entry, v_side, v_low, v_high, v_forgiven);
        END IF;
        IF v_side <> v_first OR v_counterpart IS NULL THEN LEAVE sides; END IF;
        SELECT id, amount, account, counterpart INTO v_side, v_moved, v_account, v_counterpart FROM onceward_entries
        WHERE type = p_of_type AND event_id = p_of_event_id AND origin = 'post 2' LOCK IN SHARE MODE;
    END LOOP;
    UPDATE onceward_undoings SET refunded = refunded + coalesce(v_asked, 0), is_reversed = p_amount IS NULL WHERE entry_id = v_first;
    SET p_result = 'posted';
END; ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__unit_option` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__unit_option`(INOUT p_options MEDIUMTEXT CHARSET utf8mb4, OUT p_unit MEDIUMBLOB)
BEGIN
    CALL onceward__option(p_options, 'unit', p_unit);
    SET p_unit = coalesce(p_unit, 'points');
    CALL onceward__check('unit', p_unit, 100);
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__whole` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__whole`(p_what VARBINARY(20), p_number DECIMAL(65, 30), OUT p_whole BIGINT)
BEGIN
    IF p_number NOT BETWEEN -9223372036854775808 AND 9223372036854775807 THEN
        CALL onceward__raise(CONCAT('the ', p_what, ' would not fit in 64 bits'));
    ELSEIF p_number <> FLOOR(p_number) THEN
        CALL onceward__raise(CONCAT('the ', p_what, ' is ', TRIM(TRAILING '0' FROM p_number), ', which is not a whole number'));
    END IF;
    SET p_whole = p_number;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__whole_option` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__whole_option`(
    INOUT p_options MEDIUMTEXT CHARSET utf8mb4, p_name VARCHAR(20) CHARSET utf8mb4, OUT p_whole BIGINT
)
BEGIN
    DECLARE v_text MEDIUMBLOB;
    DECLARE v_number DECIMAL(50, 30);
    CALL onceward__option(p_options, p_name, v_text);
    IF v_text IS NOT NULL THEN
        CALL onceward__number(p_name, v_text, v_number);
        CALL onceward__whole(p_name, v_number, p_whole);
    END IF;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__withdraw_reversal` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__withdraw_reversal`(p_type BLOB, p_event_id BLOB)
BEGIN
    DELETE FROM onceward_entries WHERE type = p_type AND event_id = p_event_id AND origin = 'post' AND account = '';
    SELECT TRUE AS withdrawn FROM DUAL WHERE ROW_COUNT() > 0;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 DROP PROCEDURE IF EXISTS `onceward__word_option` */;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `onceward__word_option`(
    INOUT p_options MEDIUMTEXT CHARSET utf8mb4, p_name VARCHAR(20) CHARSET utf8mb4, p_usual VARBINARY(10), p_other VARBINARY(10),
    OUT p_word MEDIUMBLOB
)
BEGIN
    CALL onceward__option(p_options, p_name, p_word);
    SET p_word = coalesce(p_word, p_usual);
    IF p_word NOT IN (p_usual, p_other) THEN
        CALL onceward__raise(CONCAT(p_name, ' is ', p_usual, ' or ', p_other));
    END IF;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50001 DROP VIEW IF EXISTS `onceward_audit_log`*/;
/*!50001 SET @saved_cs_client          = @@character_set_client */;
/*!50001 SET @saved_cs_results         = @@character_set_results */;
/*!50001 SET @saved_col_connection     = @@collation_connection */;
/*!50001 SET character_set_client      = utf8mb4 */;
/*!50001 SET character_set_results     = utf8mb4 */;
/*!50001 SET collation_connection      = utf8mb4_0900_ai_ci */;
/*!50001 CREATE ALGORITHM=UNDEFINED */
/*!50013 SQL SECURITY DEFINER */
/*!50001 VIEW `onceward_audit_log` AS select `onceward_audit`.`id` AS `id`,(TIMESTAMP'1970-01-01 00:00:00' + interval (`onceward_audit`.`at` * 1000) microsecond) AS `at`,convert(`onceward_audit`.`operator` using utf8mb4) AS `operator`,convert(`onceward_audit`.`action` using utf8mb4) AS `action`,`onceward_audit`.`target` AS `target`,convert(`onceward_audit`.`reason` using utf8mb4) AS `reason`,convert(`onceward_audit`.`detail` using utf8mb4) AS `detail` from `onceward_audit` */;
/*!50001 SET character_set_client      = @saved_cs_client */;
/*!50001 SET character_set_results     = @saved_cs_results */;
/*!50001 SET collation_connection      = @saved_col_connection */;
/*!50001 DROP VIEW IF EXISTS `onceward_effects`*/;
/*!50001 SET @saved_cs_client          = @@character_set_client */;
/*!50001 SET @saved_cs_results         = @@character_set_results */;
/*!50001 SET @saved_col_connection     = @@collation_connection */;
/*!50001 SET character_set_client      = utf8mb4 */;
/*!50001 SET character_set_results     = utf8mb4 */;
/*!50001 SET collation_connection      = utf8mb4_0900_ai_ci */;
/*!50001 CREATE ALGORITHM=UNDEFINED */
/*!50013 SQL SECURITY DEFINER */
/*!50001 VIEW `onceward_effects` AS select `k`.`id` AS `id`,`k`.`key` AS `key`,`k`.`type` AS `type`,`k`.`event_id` AS `event_id`,`k`.`recipient` AS `recipient`,`k`.`ordering_key` AS `ordering_key`,convert(if(((`q`.`state` = 'unknown') and (`q`.`doubt_until` is null) and (0 = `q`.`earlier_doubt`)),'partial',coalesce(`q`.`state`,`r`.`state`)) using utf8mb4) AS `state`,coalesce(`q`.`generation`,`r`.`generation`) AS `generation`,coalesce(`q`.`attempts`,`r`.`attempts`) AS `attempts`,convert(coalesce(`q`.`last_error`,`r`.`last_error`) using utf8mb4) AS `last_error`,(TIMESTAMP'1970-01-01 00:00:00' + interval (`k`.`created_at` * 1000) microsecond) AS `created_at`,(TIMESTAMP'1970-01-01 00:00:00' + interval (least(`q`.`due_at`,253402128000000) * 1000) microsecond) AS `due_at`,(TIMESTAMP'1970-01-01 00:00:00' + interval (`r`.`finished_at` * 1000) microsecond) AS `finished_at`,convert(`k`.`payload` using utf8mb4) AS `payload`,convert(coalesce(`q`.`response`,`r`.`response`) using utf8mb4) AS `response` from ((`onceward_effect_keys` `k` left join `onceward_effect_queue` `q` on((`q`.`id` = `k`.`id`))) left join `onceward_effect_results` `r` on((`r`.`id` = `k`.`id`))) */;
/*!50001 SET character_set_client      = @saved_cs_client */;
/*!50001 SET character_set_results     = @saved_cs_results */;
/*!50001 SET collation_connection      = @saved_col_connection */;
/*!50001 DROP VIEW IF EXISTS `onceward_ledger_entries`*/;
/*!50001 SET @saved_cs_client          = @@character_set_client */;
/*!50001 SET @saved_cs_results         = @@character_set_results */;
/*!50001 SET @saved_col_connection     = @@collation_connection */;
/*!50001 SET character_set_client      = utf8mb4 */;
/*!50001 SET character_set_results     = utf8mb4 */;
/*!50001 SET collation_connection      = utf8mb4_0900_ai_ci */;
/*!50001 CREATE ALGORITHM=UNDEFINED */
/*!50013 SQL SECURITY DEFINER */
/*!50001 VIEW `onceward_ledger_entries` AS select `e`.`id` AS `id`,(TIMESTAMP'1970-01-01 00:00:00' + interval (`e`.`created_at` * 1000) microsecond) AS `created_at`,`e`.`account` AS `account`,`e`.`unit` AS `unit`,if((`b`.`decimals` = 0),`e`.`amount`,NULL) AS `amount`,convert(coalesce(`e`.`shown_as`,`e`.`origin`) using utf8mb4) AS `origin`,nullif(`e`.`type`,'') AS `type`,if((`e`.`type` = ''),NULL,`e`.`event_id`) AS `event_id`,`e`.`subject` AS `subject`,`e`.`run` AS `run`,cast((cast(`e`.`amount` as decimal(28,9)) / cast(pow(10,`b`.`decimals`) as signed)) as decimal(28,9)) AS `exact_amount`,(TIMESTAMP'1970-01-01 00:00:00' + interval (`e`.`expires_at` * 1000) microsecond) AS `expires_at`,convert(`e`.`memo` using utf8mb4) AS `memo`,`e`.`counterpart` AS `counterpart`,`e`.`of_type` AS `of_type`,`e`.`of_event_id` AS `of_event_id` from (`onceward_entries` `e` join `onceward_balances` `b` on(((`b`.`account` = `e`.`account`) and (`b`.`unit` = `e`.`unit`)))) where (0 = `e`.`refused`) */;
/*!50001 SET character_set_client      = @saved_cs_client */;
/*!50001 SET character_set_results     = @saved_cs_results */;
/*!50001 SET collation_connection      = @saved_col_connection */;
/*!50001 DROP VIEW IF EXISTS `onceward_ledger_lots`*/;
/*!50001 SET @saved_cs_client          = @@character_set_client */;
/*!50001 SET @saved_cs_results         = @@character_set_results */;
/*!50001 SET @saved_col_connection     = @@collation_connection */;
/*!50001 SET character_set_client      = utf8mb4 */;
/*!50001 SET character_set_results     = utf8mb4 */;
/*!50001 SET collation_connection      = utf8mb4_0900_ai_ci */;
/*!50001 CREATE ALGORITHM=UNDEFINED */
/*!50013 SQL SECURITY DEFINER */
/*!50001 VIEW `onceward_ledger_lots` AS select `l`.`id` AS `id`,`l`.`entry_id` AS `entry_id`,`l`.`account` AS `account`,`l`.`unit` AS `unit`,(TIMESTAMP'1970-01-01 00:00:00' + interval (`l`.`expires_at` * 1000) microsecond) AS `expires_at`,cast((cast(`l`.`remaining` as decimal(28,9)) / cast(pow(10,`b`.`decimals`) as signed)) as decimal(28,9)) AS `remaining` from (`onceward_lots` `l` join `onceward_balances` `b` on(((`b`.`account` = `l`.`account`) and (`b`.`unit` = `l`.`unit`)))) where ((`l`.`is_open` = true) and (`l`.`expires_at` > (timestampdiff(MICROSECOND,'1970-01-01',utc_timestamp(6)) DIV 1000))) */;
/*!50001 SET character_set_client      = @saved_cs_client */;
/*!50001 SET character_set_results     = @saved_cs_results */;
/*!50001 SET collation_connection      = @saved_col_connection */;
/*!40103 SET TIME_ZONE=@OLD_TIME_ZONE */;

/*!40101 SET SQL_MODE=@OLD_SQL_MODE */;
/*!40014 SET FOREIGN_KEY_CHECKS=@OLD_FOREIGN_KEY_CHECKS */;
/*!40014 SET UNIQUE_CHECKS=@OLD_UNIQUE_CHECKS */;
/*!40101 SET CHARACTER_SET_CLIENT=@OLD_CHARACTER_SET_CLIENT */;
/*!40101 SET CHARACTER_SET_RESULTS=@OLD_CHARACTER_SET_RESULTS */;
/*!40101 SET COLLATION_CONNECTION=@OLD_COLLATION_CONNECTION */;
/*!40111 SET SQL_NOTES=@OLD_SQL_NOTES */;

