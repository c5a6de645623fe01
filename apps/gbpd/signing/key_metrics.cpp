#include "signing/key_metrics.hpp"

#include <algorithm>

#include "gbp/prometheus.hpp"

namespace gbp::daemon {
namespace {

using Text = detail::PrometheusText;

}  // namespace

std::string held_key_metrics(const HeldKeys& keys, const KeySigner& signer) {
  const KeySigner::Counters& counters = signer.counters();
  const auto all = keys.all();
  const auto retired = static_cast<std::size_t>(
      std::ranges::count_if(all, [](const HeldKeys::Shared& key) { return key->is_retired; }));

  Text text{{}};
  text.begin("gbpd_held_keys", "gauge", "Private keys that the daemon holds.");
  text.line(Text::label("state", "active"), Text::plain(all.size() - retired));
  text.line(Text::label("state", "retired"), Text::plain(retired));
  text.begin("gbpd_held_signatures_total", "counter", "Requests for held keys, by what took them.");
  text.line(Text::label("path", "backend"), Text::plain(counters.on_backend));
  text.line(Text::label("path", "cpu"), Text::plain(counters.on_cpu));
  text.line(Text::label("path", "upstream"), Text::plain(counters.sent_upstream));
  text.begin("gbpd_held_refusals_total", "counter", "Requests for held keys that were refused.");
  for (std::size_t why = index_of(held::Outcome::unknown_key); why < counters.refusals.size();
       ++why) {
    if (why == index_of(held::Outcome::no_daemon)) continue;  // The client asks again.
    text.line(Text::label("reason", held::outcome_texts.at(why).label),
              Text::plain(counters.refusals.at(why)));
  }
  return text.take();
}

std::string metrics_by_key(const HeldKeys& keys) {
  const auto all = keys.all();
  Text text{{}};
  const auto add = [&](const char* name, const char* help, auto KeyMaterial::* counter) {
    text.begin(name, "counter", help);
    for (const HeldKeys::Shared& key : all) {
      const KeyMaterial& material = *key->material;
      if (material.signatures == 0 && material.refusals == 0) continue;
      text.line(Text::label("key", held::to_hex(key->name())), Text::plain(material.*counter));
    }
  };
  add("gbpd_key_signatures_total", "Signatures by each held key.", &KeyMaterial::signatures);
  add("gbpd_key_refusals_total", "Refused requests for each held key.", &KeyMaterial::refusals);
  return text.take();
}

}  // namespace gbp::daemon
