<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <!-- Sixteen hosts on 10 Gb/s links, behind a backbone that carries four of them at once. -->
  <cluster id="cluster" prefix="node-" suffix="" radical="0-15" speed="10Gf"
           bw="10Gbps" lat="2us" bb_bw="40Gbps" bb_lat="1us"/>
</platform>
