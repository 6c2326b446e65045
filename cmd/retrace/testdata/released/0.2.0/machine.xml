<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- Written by retrace calibrate, from 2 ranks on 1 host, with Open MPI v4.1.4.
     Every figure is measured unless it says assumed, and may be edited. See docs/predict.md.
     The speed of a core is assumed: it serves traces that count flops, not recorded seconds.
     A link's bandwidth is what is left for messages, after the network's headers.
     With one host, the links are assumed. -->
<platform version="4.1">
  <config>
    <!-- Messages follow the protocol of real MPI libraries, not SimGrid's. -->
    <prop id="mpi/protocol" value="real"/>
    <!-- The library whose collective algorithms are replayed. -->
    <prop id="mpi/library" value="openmpi"/>
    <!-- The time to combine one byte in a reduction. -->
    <prop id="mpi/reduction" value="38.79ps"/>
    <!-- Assumed. The largest message between hosts that leaves without a handshake. -->
    <prop id="mpi/network/eager-limit" value="65536B"/>
    <!-- Assumed. A send returns once no more than this is left on its connection. -->
    <prop id="mpi/network/buffer" value="65536B"/>
    <!-- Assumed. Who must be inside MPI for a handshake to go on: both, sender, receiver or neither. -->
    <prop id="mpi/network/progress" value="both"/>
    <!-- Assumed. Whether a handshake waits behind earlier data. -->
    <prop id="mpi/network/ordered-handshake" value="no"/>
    <!-- Assumed. The sender's processor time, as ABOVE_BYTES:TIME:TIME_PER_BYTE. -->
    <prop id="mpi/network/send-overhead" value="0:0s:0s"/>
    <!-- Assumed. The receiver's. -->
    <prop id="mpi/network/receive-overhead" value="0:0s:0s"/>
    <!-- Assumed. Factors on the latency by size, as ABOVE_BYTES:FACTOR;… -->
    <prop id="mpi/network/latency-factor" value="0:1"/>
    <!-- Assumed. The same on the bandwidth. -->
    <prop id="mpi/network/bandwidth-factor" value="0:1"/>
    <!-- Assumed. What each message takes of a link besides its own bytes. -->
    <prop id="mpi/network/header" value="0B"/>
    <!-- Assumed. What a link passes at once after it has been idle. -->
    <prop id="mpi/network/burst" value="0B"/>
    <!-- Assumed. The most that a message waits behind on a link. Beyond it, connections share the link. -->
    <prop id="mpi/network/queue" value="0B"/>
    <!-- Assumed. How much longer a message takes against traffic the other way, as a fraction. -->
    <prop id="mpi/network/two-way-loss" value="0"/>
    <!-- Assumed. Only larger messages do. -->
    <prop id="mpi/network/two-way-above" value="0B"/>
    <!-- Inside a host: the latency, without overheads. -->
    <prop id="mpi/host/latency" value="87.63ns"/>
    <!-- What one pair of ranks moves. -->
    <prop id="mpi/host/bandwidth" value="505.4MBps"/>
    <!-- What all pairs of a host move together. Measured with 2 messages at once; more may get more. -->
    <prop id="mpi/host/memory-bandwidth" value="505.4MBps"/>
    <!-- The largest message inside a host that leaves without a handshake. -->
    <prop id="mpi/host/eager-limit" value="1012B"/>
    <!-- A send returns once no more than this is left on its connection. -->
    <prop id="mpi/host/buffer" value="1721B"/>
    <!-- Who must be inside MPI for a handshake to go on: both, sender, receiver or neither. -->
    <prop id="mpi/host/progress" value="both"/>
    <!-- Whether a handshake waits behind earlier data. -->
    <prop id="mpi/host/ordered-handshake" value="no"/>
    <!-- The sender's processor time, as ABOVE_BYTES:TIME:TIME_PER_BYTE. -->
    <prop id="mpi/host/send-overhead" value="0:56.63ns:66.71ps"/>
    <!-- The receiver's. -->
    <prop id="mpi/host/receive-overhead" value="0:303.8ns:219.5ps"/>
    <!-- Factors on the latency by size, as ABOVE_BYTES:FACTOR;… -->
    <prop id="mpi/host/latency-factor" value="0:1;1012:4.829"/>
    <!-- The same on the bandwidth. -->
    <prop id="mpi/host/bandwidth-factor" value="0:3.679;1012:18.7"/>
  </config>
  <zone id="the machine" routing="Cluster">
    <!-- Where ranks go without a hostfile: HOST:RANKS …, round and round, or "cores" to fill the cores in order. -->
    <prop id="retrace/placement" value="vm:2"/>
    <host id="vm" core="2" speed="1Gf"/>
    <link id="vm uplink" bandwidth="12.5GBps" latency="1us"/>
    <link id="vm downlink" bandwidth="12.5GBps" latency="1us"/>
    <host_link id="vm" up="vm uplink" down="vm downlink"/>
  </zone>
</platform>
