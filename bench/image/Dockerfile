# The programs and inputs of the benchmark's Linux workloads, made once so that no workload's time includes them.
FROM bench-packages
USER root
COPY sources /opt/bench
WORKDIR /opt/bench
RUN sh -e prepare.sh
WORKDIR /tmp
