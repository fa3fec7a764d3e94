# frozen_string_literal: true

# Prices European call options by Monte Carlo, and checks each price against the Black-Scholes formula.
#   ruby -I lib examples/option_pricing.rb [PATHS]

require "gpuarr"

PATHS = Integer(ARGV.fetch(0, 1 << 24))
STRIKES = [80, 90, 100, 110, 120].freeze
SPOT = 100.0
RATE = 0.03
VOLATILITY = 0.25
DISCOUNT = Math.exp(-RATE) # the options expire in one year

# The price and its standard error.
def simulate(draws, strike)
  final = Gpuarr::NMath.exp(draws * VOLATILITY + (RATE - VOLATILITY**2 / 2)) * SPOT
  payoff = (final - strike).clip(0, nil) * DISCOUNT
  # With keepdims the two statistics wait to be read, and then all of this is one pass over the draws.
  mean = payoff.mean(keepdims: true)
  spread = payoff.stddev(keepdims: true)
  [mean[0], spread[0] / Math.sqrt(draws.size)]
end

def black_scholes(strike)
  normal = ->(x) { Math.erfc(-x / Math.sqrt(2)) / 2 }
  d1 = (Math.log(SPOT / strike) + RATE + VOLATILITY**2 / 2) / VOLATILITY
  SPOT * normal[d1] - strike * DISCOUNT * normal[d1 - VOLATILITY]
end

def timed
  start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  result = yield
  Gpuarr.synchronize
  [result, (Process.clock_gettime(Process::CLOCK_MONOTONIC) - start) * 1000]
end

puts "gpuarr #{Gpuarr::VERSION} on #{Gpuarr.device}: call options on a share at #{SPOT}"
draws, milliseconds = timed { Gpuarr::SFloat.new(PATHS).rand_norm.evaluate }
puts format("drew %d paths in %.1f ms", PATHS, milliseconds), "", "strike  simulated     error   formula        ms"

STRIKES.each do |strike|
  (price, error), milliseconds = timed { simulate(draws, strike) }
  exact = black_scholes(strike)
  puts format("%6d %10.4f %9.4f %9.4f %9.2f", strike, price, error, exact, milliseconds)
  abort "The simulated price is more than five standard errors from the formula." unless (price - exact).abs < 5 * error
end
