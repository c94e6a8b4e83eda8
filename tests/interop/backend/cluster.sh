#!/usr/bin/env bash
# usage: cluster.sh CAIRN_JAR FLINK_LIB DIRECTORY
set -euo pipefail
javac -proc:none -nowarn -cp "$2/*" -d "$3/classes" "$(dirname "$0")"/cluster/*.java
exec java -XX:+UseSerialGC -XX:TieredStopAtLevel=1 --add-opens=java.base/java.util=ALL-UNNAMED \
  -cp "$3/classes:$1:$2/*" Drill "$3"
