// The command line of `gbp key`.
#pragma once

#include <CLI/CLI.hpp>

#include "key/key_command.hpp"

namespace gbp::cli {

inline void add_access_options(CLI::App& action, KeyOptions& options) {
  const auto add = [&](const char* name, std::vector<std::string>& list, const char* help) {
    action.add_option(name, list, help)
        ->type_name("NAME,...")
        ->delimiter(',')
        ->allow_extra_args(false);
  };
  add("--allow-user", options.users, "A user who may sign; may be repeated");
  add("--allow-group", options.groups, "A group that may sign; may be repeated");
  add("--allow-remote", options.remotes, "A gateway's client that may sign; may be repeated");
}

inline CLI::App* add_key(CLI::App& app, KeyOptions& options) {
  auto* const key = app.add_subcommand("key", "Manage the private keys that only gbpd holds");
  // CLI11's own check for a missing subcommand would hide the name of a misspelt one.
  key->require_subcommand(0, 1);
  key->callback([key] {
    if (key->get_subcommands().empty()) throw CLI::RequiredError{"A subcommand"};
  });
  key->footer("Example: gbp key import site.key --out site.ref");
  const auto add = [&](const char* name, const char* help) -> CLI::App& {
    CLI::App& action = *key->add_subcommand(name, help);
    action.callback([&options, name] { options.action = name; });
    auto* const socket =
        action.add_option("--socket", options.socket, "Where to find gbpd")->type_name("PATH");
    action.add_option("--host", options.hosts, "Use the gbpd on these machines, through ssh")
        ->type_name("HOST,...")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->excludes(socket);
    return action;
  };
  const auto with_name = [&](CLI::App& action) -> CLI::App& {
    action
        .add_option("KEY", options.subject, "The key's name, its first 8 digits, or its reference")
        ->type_name("")
        ->required();
    return action;
  };
  const auto with_out = [&](CLI::App& action) -> CLI::App& {
    action.add_option("--out", options.out, "Where to write the key's reference")
        ->type_name("FILE")
        ->required();
    return action;
  };
  const auto for_new_key = [&](CLI::App& action) -> CLI::App& {
    with_out(action)
        .add_option("--label", options.label, "A note for `list`; by default the reference's name")
        ->type_name("TEXT");
    add_access_options(action, options);
    return action;
  };

  CLI::App& import = for_new_key(add("import", "Give gbpd a copy of a private key"));
  import.add_option("FILE", options.subject, "The key, which is left as it is")
      ->type_name("")
      ->required();
  import.add_option("--password-file", options.password_file, "Has the key's password on line 1")
      ->type_name("FILE");
  for_new_key(add("generate", "Make a key that is stored only by gbpd"))
      .add_option("--type", options.type)
      ->type_name("TYPE")
      ->transform(CLI::IsMember(key_types(), CLI::ignore_case))
      ->capture_default_str();
  add("list", "Show each key, its counts, and who may use it");
  with_out(with_name(add("reference", "Write a key's reference again")));

  CLI::App& allow = with_name(add("allow", "Replace the list of who may use a key"));
  // A list of nothing admits every local client, which must not happen by an oversight.
  CLI::App& who = *allow.add_option_group("Who");
  add_access_options(who, options);
  who.add_flag("--anyone", options.anyone, "Any local client that has the reference")
      ->excludes("--allow-user")
      ->excludes("--allow-group");
  who.require_option();

  with_name(add("retire", "Stop signing with a key, until it is restored"))
      .add_flag("--now", options.now, "Do so even if it is still in use");
  with_name(add("restore", "Sign with a retired key again"));
  with_name(add("purge", "Delete a retired key for good"));
  add("relay", "What --host runs on each machine");
  return key;
}

}  // namespace gbp::cli
