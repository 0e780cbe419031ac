/** What differs between PostgreSQL and MySQL. This is for Onceward's own modules, and may change in any release. */
package dev.onceward.sql;
