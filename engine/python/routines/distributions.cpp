#include "engine/python/routines/distributions.h"

#include <cmath>
#include <cstring>
#include <utility>

namespace jitscope::python {
namespace {

using Numbers = Distribution::Numbers;

template <class Item>
void put(char* item, Item value) {
  std::memcpy(item, &value, sizeof(value));
}

/// Calls NumPy's function with the parameters at these positions.
template <class Item, size_t... positions>
void direct(const BitSource& source, void* function, const Numbers& numbers, char* item) {
  using Function = Item (*)(BitGenerator*, decltype(static_cast<double>(positions))...);
  put(item, reinterpret_cast<Function>(function)(source.bits, numbers[positions]...));
}

void unit_uniform(const BitSource& source, void* /*function*/, const Numbers& /*numbers*/, char* item) {
  put(item, source.uniform());
}

void uniform_between(const BitSource& source, void* function, const Numbers& numbers, char* item) {
  direct<double, 0, 1>(source, function, {numbers[0], numbers[1] - numbers[0]}, item);
}

void binomial(const BitSource& source, void* function, const Numbers& numbers, char* item) {
  // Room for NumPy's `binomial_t`, in which it keeps what it worked out for the last parameters.
  thread_local std::array<double, 64> cache{};
  using Function = int64_t (*)(BitGenerator*, double, int64_t, void*);
  put(item, reinterpret_cast<Function>(function)(source.bits, numbers[1], static_cast<int64_t>(numbers[0]),
                                                 cache.data()));
}

/// Marsaglia's polar method. NumPy promises never to change RandomState's stream, but exports no function for
/// it.
double polar_normal(const BitSource& source) {
  BitSource::SpareNormal& spare = *source.spare;
  if (spare.is_there != 0) {
    spare.is_there = 0;
    return std::exchange(spare.value, 0);
  }
  while (true) {
    const double x = 2 * source.uniform() - 1;
    const double y = 2 * source.uniform() - 1;
    const double squared_radius = x * x + y * y;
    if (squared_radius >= 1 || squared_radius == 0) continue;
    const double scale = std::sqrt(-2 * std::log(squared_radius) / squared_radius);
    spare.is_there = 1;
    spare.value = scale * x;
    return scale * y;
  }
}

double old_standard_normal(const BitSource& source, const Numbers& /*numbers*/) {
  return polar_normal(source);
}
double old_normal(const BitSource& source, const Numbers& numbers) {
  return numbers[0] + numbers[1] * polar_normal(source);
}
double old_lognormal(const BitSource& source, const Numbers& numbers) {
  return std::exp(old_normal(source, numbers));
}
double old_standard_exponential(const BitSource& source, const Numbers& /*numbers*/) {
  return -std::log(1 - source.uniform());
}
double old_exponential(const BitSource& source, const Numbers& numbers) {
  return numbers[0] * old_standard_exponential(source, numbers);
}

template <double (*draw)(const BitSource&, const Numbers&)>
void own(const BitSource& source, void* /*function*/, const Numbers& numbers, char* item) {
  put(item, draw(source, numbers));
}

bool lies_in(Domain domain, double number, double first) {
  constexpr double largest_count = 1e15;
  if (!std::isfinite(number)) return false;
  if (domain == Domain::finite) return true;
  if (domain == Domain::above_the_first) {
    return std::isfinite(number - first) && !std::signbit(number - first);
  }
  if (std::signbit(number)) return false;
  switch (domain) {
    case Domain::positive: return number > 0;
    case Domain::probability: return number <= 1;
    case Domain::chance: return number > 0 && number <= 1;
    case Domain::mean_count:
    case Domain::count: return number <= largest_count;
    default: return true;
  }
}

std::vector<Distribution> make_table() {
  using enum Domain;
  using Way = Distribution::Way;
  constexpr DType real = DType::float64;
  constexpr DType whole = DType::int64;
  const auto none = [](std::string_view name) { return Way{direct<double>, name}; };
  const auto one = [](std::string_view name) { return Way{direct<double, 0>, name}; };
  const auto two = [](std::string_view name) { return Way{direct<double, 0, 1>, name}; };
  const Distribution::Parameter loc{"loc", finite, 0};
  const Distribution::Parameter scale{"scale", not_negative, 1};
  const Way uniform{uniform_between, "random_uniform"};
  const Way poisson{direct<int64_t, 0>, "random_poisson"};
  return {
      {"random", {}, real, {unit_uniform}, {unit_uniform}},
      {"uniform", {{"low", finite, 0}, {"high", above_the_first, 1}}, real, uniform, uniform},
      {"standard_normal", {}, real, none("random_standard_normal"), {own<old_standard_normal>}},
      {"normal", {loc, scale}, real, two("random_normal"), {own<old_normal>}},
      {"lognormal",
       {{"mean", finite, 0}, {"sigma", not_negative, 1}},
       real,
       two("random_lognormal"),
       {own<old_lognormal>}},
      {"standard_exponential",
       {},
       real,
       none("random_standard_exponential"),
       {own<old_standard_exponential>}},
      {"exponential", {scale}, real, one("random_exponential"), {own<old_exponential>}},
      {"laplace", {loc, scale}, real, two("random_laplace"), two("random_laplace")},
      {"logistic", {loc, scale}, real, two("random_logistic"), two("random_logistic")},
      {"gumbel", {loc, scale}, real, two("random_gumbel"), two("random_gumbel")},
      {"poisson", {{"lam", mean_count, 1}}, whole, poisson, poisson},
      {"binomial", {{"n", count}, {"p", probability}}, whole, {binomial, "random_binomial"}},
      {"geometric", {{"p", chance}}, whole, {direct<int64_t, 0>, "random_geometric"}},
      {"beta", {{"a", positive}, {"b", positive}}, real, two("random_beta")},
      {"gamma", {{"shape", not_negative}, scale}, real, two("random_gamma")},
      {"standard_gamma", {{"shape", not_negative}}, real, one("random_standard_gamma")},
      {"chisquare", {{"df", positive}}, real, one("random_chisquare")},
      {"standard_t", {{"df", positive}}, real, one("random_standard_t")},
      {"standard_cauchy", {}, real, none("random_standard_cauchy")},
      {"rayleigh", {scale}, real, one("random_rayleigh")},
      {"weibull", {{"a", not_negative}}, real, one("random_weibull")},
      {"pareto", {{"a", positive}}, real, one("random_pareto")},
      {"vonmises", {{"mu", finite}, {"kappa", not_negative}}, real, two("random_vonmises")},
  };
}

}  // namespace

bool Distribution::accepts(const Numbers& numbers) const {
  for (size_t position = 0; position < parameters.size(); ++position) {
    if (!lies_in(parameters[position].domain, numbers[position], numbers[0])) return false;
  }
  return true;
}

Numbers Distribution::example() const {
  Numbers numbers{0.3, 0.7};
  if (!parameters.empty() &&
      (parameters[0].domain == Domain::count || parameters[0].domain == Domain::mean_count)) {
    numbers[0] = 400;
  }
  return numbers;
}

std::span<const Distribution> distributions() {
  static const std::vector<Distribution> table = make_table();
  return table;
}

}  // namespace jitscope::python
