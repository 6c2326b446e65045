// Prints what SimGrid makes of a platform file, one fact on each tab-separated line:
//   host NAME SPEED CORES                 in SimGrid's order
//   link NAME BANDWIDTH LATENCY FATPIPE
//   route SOURCE DESTINATION LATENCY LINK...
#include <simgrid/s4u.hpp>

#include <iomanip>
#include <iostream>
#include <limits>

namespace s4u = simgrid::s4u;

static void print_route(const s4u::Host* source, const s4u::Host* destination)
{
  std::vector<s4u::Link*> crossed;
  double seconds = 0;
  source->route_to(destination, crossed, &seconds);
  std::cout << "route\t" << source->get_name() << '\t' << destination->get_name() << '\t' << seconds;
  for (const s4u::Link* link : crossed)
    std::cout << '\t' << link->get_name();
  std::cout << '\n';
}

int main(int argc, char* argv[])
{
  s4u::Engine simulation(&argc, argv);
  if (argc != 2) {
    std::cerr << "usage: probe PLATFORM\n";
    return 2;
  }
  simulation.load_platform(argv[1]);
  simulation.seal_platform();
  std::ios::sync_with_stdio(false);
  std::cout << std::setprecision(std::numeric_limits<double>::max_digits10);

  const std::vector<s4u::Host*> machines = simulation.get_all_hosts();
  for (const s4u::Host* host : machines)
    std::cout << "host\t" << host->get_name() << '\t' << host->get_speed() << '\t' << host->get_core_count() << '\n';
  for (const s4u::Link* link : simulation.get_all_links())
    std::cout << "link\t" << link->get_name() << '\t' << link->get_bandwidth() << '\t' << link->get_latency() << '\t'
              << (link->get_sharing_policy() == s4u::Link::SharingPolicy::FATPIPE) << '\n';
  for (const s4u::Host* source : machines)
    for (const s4u::Host* destination : machines)
      print_route(source, destination);
  std::cout.flush();
}
