# frozen_string_literal: true

# Work whose shapes, dtypes and expressions never repeat, so that every pool and cache keeps turning over.
require_relative "endurance"

class Soak
  TYPES = [Gpuarr::Int32, Gpuarr::Int64, Gpuarr::SFloat, Gpuarr::DFloat].freeze
  # On small whole numbers these are exact in every dtype, and mean the same for an Integer.
  STEPS = [->(x, y) { x + y }, ->(x, y) { x - y }, ->(x, y) { y - x }, ->(x, _) { x * 2 }, ->(x, _) { x.abs },
           ->(x, _) { -x }, ->(x, y) { x + y * y }, ->(x, _) { x + 3 }].freeze
  # Each gives a new array, one of its elements, and what that should be.
  USES = [
    ->(x) { x.sum(axis: 0).then { [_1, _1[-1], x[true, -1].to_a.sum] } },
    ->(x) { x.max(axis: 1).then { [_1, _1[0], x[0, true].to_a.max] } },
    ->(x) { (x - x.min(axis: 1, keepdims: true)).then { [_1, _1[0, 0], x[0, 0] - x[0, true].to_a.min] } },
    ->(x) { x.sort(axis: 1).then { [_1, _1[-1, 0], x[-1, true].to_a.min] } },
    ->(x) { x.cumsum(axis: 0).then { [_1, _1[-1, 0], x[true, 0].to_a.sum] } },
    ->(x) { x.transpose.dup.evaluate.then { [_1, _1[-1, 0], x[0, -1]] } },
    ->(x) { x.eq(x[-1]).where.then { [_1, _1[-1], x.size - 1] } },
    ->(x) { x[[-1, 0, -1], true].dup.then { [_1, _1[2, 0], x[-1, 0]] } },
    ->(x) { x.dot(x.class.ones(x.shape[1], 2)).then { [_1, _1[0, 1], x[0, true].to_a.sum] } },
    ->(x) { x.dup.tap { _1[0, true] += 1 }.then { [_1, _1[0, -1], x[0, -1] + 1] } },
    ->(x) { Marshal.load(Marshal.dump(x[0, true])).then { [_1, _1[-1], x[0, -1]] } }
  ].freeze

  attr_reader :wrong

  def initialize
    @random = Random.new(1)
    @kept = Array.new(32)
    @wrong = 0
  end

  def turn
    shape = Array.new(2) { (2**@random.rand(3.0..11.0)).to_i }
    x, y = [shape, shape.last(1)].map { TYPES.sample(random: @random).cast(Gpuarr::Int32.new(_1).rand(-3, 4)) }
    steps = Array.new(@random.rand(2..6)) { STEPS.sample(random: @random) }
    result, corner = [[x, y], [x[-1], y[-1]]].map { |a, b| steps.reduce(a) { |value, step| step.call(value, b) } }
    @kept[@random.rand(@kept.size)], got, want = USES.sample(random: @random).call(result)
    @wrong += 1 if got != want || result[-1] != corner
  end

  def finish = @kept.each { _1&.free }
end

soak = Soak.new
turns = 0
# Each window's peaks: resident MB, MB that arrays hold, and live Ruby objects in thousands.
windows = Array.new(10) do
  peaks = [0, 0]
  turns += Endurance.repeat_for(Endurance.duration(300) / 10) do
    soak.turn
    peaks = peaks.zip([Endurance.resident_mb, Gpuarr.stats[:bytes_in_use] >> 20]).map(&:max)
  end
  GC.start
  [*peaks, GC.stat(:heap_live_slots) / 1000]
end
Endurance.check("#{turns} turns on #{Gpuarr.device} with #{Gpuarr.stats[:compiles]} kernels, #{soak.wrong} wrong",
                soak.wrong.zero?)
# The kernel caches take the first part of the run to fill.
["resident MB", "MB in arrays", "thousands of objects"].zip(windows.transpose, [32, 64, 1]) do |what, peaks, slack|
  Endurance.check("#{what} stay flat: #{peaks.join(" ")}", peaks.last(3).max <= 1.1 * peaks.first(7).max + slack)
end
soak.finish
Gpuarr.trim
left = Gpuarr.stats[:bytes_in_use] >> 20
Endurance.check("#{left} MB in arrays and #{Endurance.resident_mb} MB resident are left at the end", left < 100)
