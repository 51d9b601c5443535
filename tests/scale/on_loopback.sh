#!/usr/bin/env bash
# on_loopback.sh memory|tcp RANKS COMMAND...: Open MPI's mpirun, kept to this machine.
set -eu
transport=self,vader
if [ "$1" = tcp ]; then transport=self,tcp; fi
ranks=$2
shift 2
if [ "$(id -u)" = 0 ]; then export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1; fi
exec mpirun -np "$ranks" --oversubscribe --bind-to none --mca plm isolated --mca pml ob1 \
  --mca btl "$transport" --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo "$@"
