<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.onceward</groupId>
    <artifactId>onceward-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>onceward-core</artifactId>
  <description>The inbox, effects and ledger of Onceward over plain JDBC</description>

  <dependencies>
    <dependency>
      <groupId>tools.jackson.core</groupId>
      <artifactId>jackson-databind</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.onceward</groupId>
      <artifactId>onceward-fixtures</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <resources>
      <!-- The migrations exist once, in the Rust crate. -->
      <resource>
        <directory>../../../crates/onceward/src/store/postgres/schema</directory>
        <targetPath>dev/onceward/sql/postgres</targetPath>
      </resource>
      <resource>
        <directory>../../../crates/onceward/src/store/mysql/schema</directory>
        <targetPath>dev/onceward/sql/mysql</targetPath>
      </resource>
    </resources>
  </build>
</project>
