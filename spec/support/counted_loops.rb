# frozen_string_literal: true

require "json"
require "gpuarr"

# Loops as people write them. Each method sets one up, and gives a turn and a check of the final values.
# `ruby counted_loops.rb NAME` prints the engine's counters, which only a new process starts at zero.
module CountedLoops
  TURNS = 1000
  SIZE = 1 << 16
  F = Gpuarr::DFloat

  module_function

  def ramp = (F.new(SIZE).seq / SIZE + 1).evaluate

  def close?(got, want) = (got - want).abs.max < 1e-6

  def decay(after_turn = nil)
    x = F.zeros(SIZE)
    y = ramp
    [->(_) { (x = x * 0.9 + y).tap { after_turn&.call(x) } }, -> { close?(x, y * 10) }]
  end

  def decay_with_sum = decay(:sum.to_proc)

  def newton
    target = ramp * 50
    x = target
    roots = nil
    turn = lambda do |_|
      step = (x * x - target) / (x * 2)
      x -= step
      roots, x = x, target if step.abs.max < 1e-9 # rubocop:disable Style/ParallelAssignment
    end
    [turn, -> { close?(roots * roots, target) }]
  end

  def conjugate_gradient
    diagonal = (ramp - 1) * 5000 + 1
    r = p = b = ramp
    x = b * 0.0
    rr = (r * r).sum
    turn = lambda do |_|
      ap = diagonal * p
      alpha = rr / (p * ap).sum
      x += p * alpha
      r -= ap * alpha
      p = r + p * (1 / rr * (rr = (r * r).sum))
    end
    [turn, -> { close?(diagonal * x, b) }]
  end

  def running_total
    base = ramp
    total = F.zeros(SIZE)
    [->(i) { total += (base + i).evaluate }, -> { close?(total, base * TURNS + (0...TURNS).sum) }]
  end

  def batch_means
    base = F.ones(SIZE / 8, 8).evaluate
    means = []
    [->(i) { means << (base * i).evaluate.mean(axis: 0) }, -> { means.map(&:to_a) == Array.new(TURNS) { [_1] * 8 } }]
  end

  def optimiser
    goal = ramp
    weights, velocity = Array.new(2) { F.zeros(SIZE) }
    turn = lambda do |_|
      velocity.inplace * 0.9 + (weights - goal) * 0.1
      weights.inplace - velocity * 0.5
    end
    [turn, -> { close?(weights, goal) }]
  end

  def row_by_row
    m = F.ones(TURNS + 1, 2048)
    [->(i) { m[i + 1, true] = m[i + 1, true] + m[i, true] }, -> { close?(m, F.new(TURNS + 1, 1).seq(1)) }]
  end

  # The counters after each quarter of the turns, the most bytes ever in use, and whether the values are right.
  def measure(name)
    turn, check = public_send(name)
    before = Gpuarr.stats
    peak = 0
    quarters = (0...TURNS).each_slice(TURNS / 4).map do |turns|
      turns.each { peak = [peak, turn.call(_1).then { Gpuarr.stats[:bytes_in_use] }].max }
      GC.start
      Gpuarr.stats
    end
    { before:, quarters:, peak:, right: check.call }
  end
end

puts JSON.generate(CountedLoops.measure(ARGV.fetch(0))) if $PROGRAM_NAME == __FILE__
