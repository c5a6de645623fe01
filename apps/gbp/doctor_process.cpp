// `gbp doctor PID`: finds out from outside whether a running server gains from gbp, and why not.

#include <algorithm>
#include <cstdint>
#include <iomanip>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "check_configuration.hpp"
#include "commands.hpp"
#include "examined_server.hpp"
#include "gbp/detail/daemon_control_socket.hpp"
#include "gbp/ops/detail/builtin.hpp"
#include "gbp/report.hpp"
#include "processes.hpp"
#include "support/config_file.hpp"

namespace gbp::cli {
namespace {
namespace of_doctor {

namespace fs = std::filesystem;
using Server = ExaminedServer;

// Fewer operations than this say too little about a server's clients.
constexpr std::uint64_t enough_operations = 20;

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Looks for the cause in the configuration, as OpenSSL passes over a provider that fails to load.
void explain_absence(const Server& server, Checklist& checklist) {
  // The module stays mapped even if it has refused a setting.
  if (contains(server.mappings, "/gbp.so")) {
    checklist.fail("counters", server.program + " has loaded gbp, which has counted nothing yet",
                   "make a handshake, and repeat this with the id of the server's master. If it "
                   "stays so, run `gbp doctor` with no pid, as the server's user and with its "
                   "environment");
    return;
  }
  const std::string named = variable_of(server.pid, "OPENSSL_CONF");
  checklist.fail("provider", "gbp is not at work in " + server.program,
                 "see below, and then restart it");
  if (named.empty() && server.is("nginx") && ::secure_getenv("OPENSSL_CONF") == nullptr) {
    Checklist::note("configuration",
                    "nginx hides its environment; to look for the cause, repeat this "
                    "command with the OPENSSL_CONF that nginx is meant to have");
    return;
  }
  const auto as_seen_by_server = [&](const fs::path& file) {
    return path_seen_by(server.pid, file);
  };
  const fs::path file = named.empty() ? support::ConfigFile::default_path() : named;
  if (!read_configuration(as_seen_by_server(file), as_seen_by_server, checklist)) return;

  const std::string option = "--openssl-shared-config";
  if (server.is("node") && !contains(text_of(proc_folder(server.pid) / "cmdline") +
                                         variable_of(server.pid, "NODE_OPTIONS"),
                                     option)) {
    checklist.fail("Node.js", "it ignores the usual section of openssl.cnf",
                   "start it with " + option);
  } else {
    checklist.fail("program", "the configuration names gbp, but this process has not loaded it",
                   "see that it starts with OPENSSL_CONF naming that file. If it does, a setting "
                   "may be wrong: run `gbp doctor` with that variable and no pid, as its user");
  }
}

void check_settings(const Server& server, Checklist& checklist) {
  Checklist::pass("provider",
                  "gbp " + server.first_noted("version") + " is loaded in " + server.program);
  Checklist::note("configuration", server.first_noted("configuration"));
  for (const std::string& setting : server.noted("setting")) Checklist::note("setting", setting);
  Checklist::note("settings", "all others have their defaults");
  Checklist::note("back end", server.first_noted("back end"));

  const std::string socket = server.first_noted("socket");
  const std::string why = server.first_noted("daemon passed over");
  std::error_code unreadable;
  if (!why.empty() && fs::is_socket(socket, unreadable)) {
    checklist.fail("daemon",
                   "`backend = auto` passed over " + socket + " when the server started: " + why,
                   "set `backend = daemon`, and `daemon_user` if gbpd has a user of its own");
  }
}

// Workers that use gbpd must be able to connect to it by themselves, once it has restarted.
void check_daemon(const Server& server, Checklist& checklist) {
  if (server.first_noted("back end") != "daemon" && !server.uses_held_keys()) return;
  const std::string socket = server.first_noted("socket");
  const auto address = detail::wire::Address::in_files(path_seen_by(server.pid, socket).native());
  if (address && !address->connect() && errno != EACCES) {
    checklist.fail("daemon", "gbpd is not listening at " + socket, "start it");
    return;
  }
  for (const int member : server.family) {
    std::error_code unreadable;
    const std::string folder = fs::read_symlink(proc_folder(member) / "root", unreadable);
    if (unreadable) continue;
    const fs::path own_socket = path_seen_by(member, socket);
    if (!fs::is_socket(own_socket, unreadable)) {
      checklist.fail("chroot",
                     "a worker in " + folder + " cannot find gbpd again once that restarts",
                     ("give gbpd a second socket: --socket " + folder).append(socket));
      return;
    }
    if (!may_write(member, own_socket)) {
      checklist.fail(
          "group", "a worker may not connect to gbpd again once that restarts",
          "put the workers' user in the group of " + socket + ", and restart the server");
      return;
    }
  }
}

void check_held_keys(const Server& server, Checklist& checklist) {
  if (server.held_failure != nullptr) {
    checklist.fail("held keys", "a worker's latest handshake failed, as it got no signature",
                   server.held_failure->sentence);
  } else if (server.uses_held_keys()) {
    Checklist::pass("held keys",
                    "gbpd has made " + std::to_string(server.held_signatures) + " signatures");
  }
}

// Whether one of the files after a -f, or of the files in such a folder, has that keyword.
bool haproxy_has(int pid, const std::string& keyword) {
  const auto has_it = [&](const fs::path& file) {
    std::istringstream lines{text_of(file)};
    for (std::string line, word; std::getline(lines, line);) {
      if (std::istringstream{line.substr(0, line.find('#'))} >> word && word == keyword)
        return true;
    }
    return false;
  };
  const std::vector<std::string> words = strings_of(pid, "cmdline");
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (words[i - 1] != "-f") continue;
    const fs::path path = proc_folder(pid) / "cwd" / words[i];
    std::error_code no_folder;
    const fs::directory_iterator folder{path, no_folder};
    if (no_folder ? has_it(path) : std::any_of(begin(folder), end(folder), has_it)) return true;
  }
  return false;
}

void check_pausing(const Server& server, Checklist& checklist) {
  if (server.is("nginx") && !contains(server.mappings, "ngx_http_gbp_module")) {
    checklist.fail("nginx",
                   "without gbp's module it cannot pause a handshake, so it signs on the CPU",
                   "add `load_module` for ngx_http_gbp_module.so to nginx.conf");
  }
  const bool has_paused = std::ranges::any_of(server.tallies, [](const auto& entry) {
    return !entry.first.ends_with("_keygen") && entry.second.offloaded != 0;
  });
  if (server.is("haproxy") && !has_paused && !haproxy_has(server.pid, "ssl-mode-async")) {
    checklist.fail("HAProxy", "it cannot pause a handshake, so it signs on the CPU",
                   "add `ssl-mode-async` to its global section");
  }
  if (server.is("haproxy") && server.first_noted("back end") != "daemon" &&
      haproxy_has(server.pid, "chroot")) {
    checklist.fail("HAProxy", "in a chroot and without gbpd, its workers cannot open a card",
                   "run gbpd, and set `backend = daemon`");
  }
}

// OpenSSL does not tell gbp about the algorithms that it keeps. But a full handshake has one key
// exchange and one signature, so a lack of either shows in the other's count.
void check_algorithms(const Server& server, Checklist& checklist) {
  // The parts of a hybrid are counted too if the CPU computes it, so this may be too high.
  const std::uint64_t exchanges = server.count({"_derive", "_ecdh", "x25519mlkem768_encaps"});
  const std::uint64_t signatures = server.count({"_sign", "_private"}) + server.held_signatures;
  if (signatures >= enough_operations && exchanges < signatures / 2) {
    checklist.fail("groups", "most handshakes negotiate a group that gbp leaves to OpenSSL",
                   "have the server prefer X25519MLKEM768, X25519, P-256 and P-384");
  }
  if (exchanges >= enough_operations && signatures == 0 && !server.uses_held_keys()) {
    checklist.fail(
        "key", "gbp sees no signature, so the server's key is of a kind that it leaves to OpenSSL",
        "use P-256, P-384, Ed25519, ML-DSA, or RSA of 2048, 3072 or 4096 bits");
  }
}

void show_operations(const Server& server, Checklist& checklist) {
  std::chrono::duration<double> saved{};
  for (const auto& [name, tally] : server.tallies) {
    std::string finding = std::to_string(100 * tally.offloaded / tally.all) + "% of " +
                          std::to_string(tally.all) + " offloaded";
    if (tally.offloaded != tally.all) {
      finding.append("; the rest mostly for the reason ").append(name_of(tally.commonest_reason()));
    }
    const bool is_unsupported =
        !name.ends_with("_public") && tally.all >= enough_operations &&
        tally.by_reason[static_cast<std::size_t>(Reason::unsupported)] > tally.all / 2;
    if (tally.fault == Reason::no_device && server.uses_held_keys()) {
      Checklist::note(name, finding + "; a daemon that holds keys needs no card");
    } else if (tally.fault != Reason::none) {
      checklist.fail(name,
                     finding + "; its back end has the fault " + std::string{name_of(tally.fault)},
                     "run `gbp doctor` with no pid, as the server's user and with its environment");
    } else if (is_unsupported) {
      checklist.fail(name, finding,
                     "this back end lacks it; choose another group or key, or a card");
    } else {
      Checklist::note(name, finding);
    }
    if (const auto cost = detail::cpu_cost_of(name)) {
      saved += std::chrono::duration<double>{*cost} * static_cast<double>(tally.offloaded);
    }
  }
  std::ostringstream estimate;
  estimate << "about " << std::fixed << std::setprecision(2) << saved.count()
           << " s of a fast core, less what the pauses and the back end cost"
           << (server.uses_held_keys() ? ", and not counting held keys" : "");
  Checklist::note("CPU time saved", server.tallies.empty()
                                        ? "none yet; try again after some handshakes"
                                        : estimate.str());
}

}  // namespace of_doctor
}  // namespace

int doctor(int pid) {
  const of_doctor::Server server{pid};
  if (server.program == "gbpd") {
    throw std::runtime_error{"that is the daemon; name a server that uses it, or see `gbp stats`"};
  }
  Checklist checklist;
  if (server.has_counters) {
    of_doctor::check_settings(server, checklist);
    of_doctor::check_daemon(server, checklist);
    of_doctor::check_held_keys(server, checklist);
    of_doctor::check_pausing(server, checklist);
    of_doctor::check_algorithms(server, checklist);
    of_doctor::show_operations(server, checklist);
  } else {
    of_doctor::explain_absence(server, checklist);
  }
  return checklist.conclude();
}

}  // namespace gbp::cli
