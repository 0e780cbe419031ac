# shellcheck shell=bash
# Builds sdks/java.

# shellcheck disable=SC2034,SC2154 # scripts/conformance sets `binary`, and reads `app`.
build_java_app() {
  require_maven
  maven --quiet --file sdks/java/pom.xml --projects onceward-conformance --also-make \
    -Dmaven.test.skip "-Donceward.binary=$binary" package
  app=(java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -jar "$PWD/sdks/java/onceward-conformance/target/app.jar")
}
