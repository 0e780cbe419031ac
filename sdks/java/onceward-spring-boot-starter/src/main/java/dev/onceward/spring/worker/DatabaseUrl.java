package dev.onceward.spring.worker;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.zaxxer.hikari.HikariConfigMXBean;
import com.zaxxer.hikari.HikariDataSource;
import java.net.URLEncoder;
import java.util.Properties;
import javax.sql.DataSource;
import org.springframework.boot.jdbc.DataSourceUnwrapper;
import org.springframework.jdbc.datasource.AbstractDriverBasedDataSource;
import org.springframework.util.ClassUtils;

/** Writes a data source's connection as the URL that the binary takes. It fails where a safeguard would be lost. */
final class DatabaseUrl {
    private DatabaseUrl() {}

    static String of(DataSource source) {
        if (source == null) {
            throw untranslatable("the application has no single DataSource");
        }
        if (ClassUtils.isPresent("com.zaxxer.hikari.HikariDataSource", DatabaseUrl.class.getClassLoader())) {
            HikariDataSource pool =
                    DataSourceUnwrapper.unwrap(source, HikariConfigMXBean.class, HikariDataSource.class);
            if (pool != null && pool.getDataSource() == null && pool.getDataSourceClassName() == null) {
                return of(pool.getJdbcUrl(), pool.getUsername(), pool.getPassword(), pool.getDataSourceProperties());
            }
        }
        AbstractDriverBasedDataSource plain = DataSourceUnwrapper.unwrap(source, AbstractDriverBasedDataSource.class);
        if (plain == null) {
            throw untranslatable("the settings of a " + source.getClass().getName() + " cannot be read");
        }
        return of(plain.getUrl(), plain.getUsername(), plain.getPassword(), plain.getConnectionProperties());
    }

    private static String of(String jdbcUrl, String user, String password, Properties others) {
        Properties given = new Properties();
        if (others != null) {
            others.forEach((name, value) -> given.setProperty(name.toString(), value.toString()));
        }
        given.compute("user", (name, old) -> user != null ? user : old);
        given.compute("password", (name, old) -> password != null ? password : old);
        if (jdbcUrl != null && jdbcUrl.startsWith("jdbc:postgresql:")) {
            return PostgresUrl.of(jdbcUrl, given);
        } else if (jdbcUrl != null && jdbcUrl.matches("(?s)jdbc:(mysql|mariadb):.*")) {
            return MysqlUrl.of(jdbcUrl, given);
        }
        throw untranslatable("its URL does not start with jdbc:postgresql:, jdbc:mysql: or jdbc:mariadb:");
    }

    static String escape(String text) {
        return URLEncoder.encode(text, UTF_8).replace("+", "%20");
    }

    static IllegalStateException untranslatable(String why) {
        return new IllegalStateException("Onceward cannot take its database from the application's DataSource: " + why
                + ". Set onceward.child.database-url to the same database, as postgres://user:password@host/name"
                + " or mysql://user:password@host/name.");
    }
}
