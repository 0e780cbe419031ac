package dev.onceward.spring.worker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import com.mysql.cj.conf.ConnectionUrl;
import com.mysql.cj.conf.HostInfo;
import com.zaxxer.hikari.HikariDataSource;
import java.net.URI;
import java.sql.SQLException;
import java.util.Properties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.NullSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.mariadb.jdbc.Configuration;
import org.postgresql.ds.PGSimpleDataSource;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;

/** No test here connects. */
class DatabaseUrlTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            //db/shop                                  | app:hunter2@db:5432/shop?sslmode=prefer
            //[::1]:6/a%20b?prepareThreshold=0         | app:hunter2@[::1]:6/a%20b?sslmode=prefer
            //db/shop?user=other&password=a%40b+c      | other:a%40b%20c@db:5432/shop?sslmode=prefer
            //db/shop?sslmode=allow&gssEncMode=disable | app:hunter2@db:5432/shop?sslmode=prefer
            //db/shop?sslmode=REQUIRE                  | app:hunter2@db:5432/shop?sslmode=require
            //db/shop?ssl&sslrootcert=/ca              | app:hunter2@db:5432/shop?sslmode=verify-full&sslrootcert=%2Fca
            //db/shop?options=-c%20role=x              | app:hunter2@db:5432/shop?sslmode=prefer&options=-c%20role%3Dx
            """)
    void translates(String jdbc, String expected) {
        assertThat(DatabaseUrl.of(source(jdbc))).isEqualTo("postgres://" + expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            //one,two/shop                            | several hosts
            //db/shop?sslmode=verify-ca               | sslmode=verify-ca
            //db/shop?sslkey=client.pk8               | sslkey
            //db/shop?sslfactory=my.Pinning           | sslfactory
            //db/shop?channelBinding=require          | channelBinding
            //db/shop?gssEncMode=require              | gssEncMode
            ///shop?socketFactory=my.Tunnel           | socketFactory
            //db/shop?authenticationPluginClassName=x | authenticationPluginClassName
            """)
    void refusesWhatWouldLoseASafeguard(String jdbc, String cause) {
        assertThatIllegalStateException()
                .isThrownBy(() -> DatabaseUrl.of(source(jdbc)))
                .withMessageContainingAll(cause, "onceward.child.database-url")
                .withMessageNotContaining("hunter2");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            mysql://db/shop?useServerPrepStmts=true            | db:3306/shop?ssl-mode=preferred
            mysql://[::1]:6/a%20b?socketTimeout=1              | [::1]:6/a%20b?ssl-mode=preferred
            mysql://db/shop?useSSL=false                       | db:3306/shop?ssl-mode=disabled
            mysql://db/shop?usessl=false&sslmode=DISABLED      | db:3306/shop?ssl-mode=preferred
            mysql://db/shop?requireSSL=true                    | db:3306/shop?ssl-mode=required
            mysql://db/shop?useSSL=false&sslMode=REQUIRED      | db:3306/shop?ssl-mode=required
            mysql://db/shop?sslMode=VERIFY_IDENTITY            | db:3306/shop?ssl-mode=verify_identity
            mariadb://db/shop?sslMode=trust                    | db:3306/shop?ssl-mode=required
            mariadb://db/shop?useSsl&sslMode=disable           | db:3306/shop?ssl-mode=verify_identity
            mariadb://db/shop?useSSL=true&serverSslCert=/ca    | db:3306/shop?ssl-mode=verify_identity&ssl-ca=%2Fca
            """)
    void translatesForMysql(String jdbc, String expected) {
        assertThat(DatabaseUrl.of(new DriverManagerDataSource("jdbc:" + jdbc, "app", "hunter2")))
                .isEqualTo("mysql://app:hunter2@" + expected);
    }

    @ParameterizedTest
    @NullSource
    @ValueSource(strings = "hunter2")
    void takesTheLoginThatEachMysqlDriverTakes(String password) throws SQLException {
        String place = "://db/shop?user=other&password=a%40b+c";
        Properties given = new Properties();
        given.compute("password", (name, none) -> password);
        HostInfo connectorJ = ConnectionUrl.getConnectionUrlInstance("jdbc:mysql" + place, given)
                .getMainHost();
        Configuration mariadb = Configuration.parse("jdbc:mariadb" + place, (Properties) given.clone());

        assertThat(URI.create(DatabaseUrl.of(new DriverManagerDataSource("jdbc:mysql" + place, given))))
                .hasUserInfo(connectorJ.getUser() + ":" + connectorJ.getPassword());
        assertThat(URI.create(DatabaseUrl.of(new DriverManagerDataSource("jdbc:mariadb" + place, given))))
                .hasUserInfo(mariadb.user() + ":" + mariadb.password());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            mysql://one,two/shop                                | one host
            mysql:replication://db/shop                         | one host
            mysql://app:hunter2@db/shop                         | one host
            mysql://db/shop?password=hunter2%                   | starts no escape
            mysql://db/shop?sslMode=VERIFY_CA                   | verify_ca
            mysql://db/shop?verifyServerCertificate=true        | verify_ca
            mysql://db/shop?trustCertificateKeyStoreUrl=file:/a | trustCertificateKeyStoreUrl
            mysql://db/shop?socketFactory=my.Tunnel             | socketFactory
            mysql://db/shop?serverRSAPublicKeyFile=/key         | serverRSAPublicKeyFile
            mariadb://db/shop?credentialType=AWS-IAM            | credentialtype
            mariadb://db/shop?useSsl&serverSslCert=classpath:ca | not a file
            h2:mem:shop                                         | jdbc:mysql:
            """)
    void refusesWhatWouldLoseASafeguardOfMysql(String jdbc, String cause) {
        assertThatIllegalStateException()
                .isThrownBy(() -> DatabaseUrl.of(new DriverManagerDataSource("jdbc:" + jdbc, "app", "hunter2")))
                .withMessageContainingAll(cause, "onceward.child.database-url")
                .withMessageNotContaining("hunter2")
                .withNoCause();
    }

    @Test
    void readsTheTlsSettingsOfAPoolBehindAProxy() {
        try (HikariDataSource pool = new HikariDataSource()) {
            pool.setJdbcUrl("jdbc:postgresql://db/shop");
            pool.setUsername("app");
            pool.addDataSourceProperty("ssl", true);
            LazyConnectionDataSourceProxy proxy = new LazyConnectionDataSourceProxy();
            proxy.setTargetDataSource(pool);

            assertThat(DatabaseUrl.of(proxy))
                    .startsWith("postgres://app@db:5432/shop?sslmode=verify-full&sslrootcert=")
                    .endsWith("root.crt");
        }
    }

    @Test
    void refusesADataSourceThatItCannotRead() {
        assertThatIllegalStateException()
                .isThrownBy(() -> DatabaseUrl.of(new PGSimpleDataSource()))
                .withMessageContaining("PGSimpleDataSource");
    }

    private static DriverManagerDataSource source(String jdbc) {
        return new DriverManagerDataSource("jdbc:postgresql:" + jdbc, "app", "hunter2");
    }
}
