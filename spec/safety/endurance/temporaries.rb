# frozen_string_literal: true

# A loop that stores a 256 MB temporary in every turn, and leaves it to the garbage collector.
require_relative "endurance"

input = Gpuarr::SFloat.ones(64 << 20).evaluate
input[0] = 0
wrong = 0
windows = Array.new(12) do
  start = Endurance.now
  peak = 0
  turns = Endurance.repeat_for(Endurance.duration(60) / 12) do |turn|
    wrong += 1 if (input * 2 + turn).evaluate[-1] != turn + 2
    peak = [peak, Gpuarr.stats[:bytes_in_use] >> 20].max
  end
  [(turns / (Endurance.now - start)).round(1), peak]
end
rates, peaks = windows.transpose
Endurance.check("#{wrong} wrong values on #{Gpuarr.device}", wrong.zero?)
puts "turns per second: #{rates.join(" ")}"
Endurance.check("peak MB in use holds: #{peaks.join(" ")}", peaks.last(6).max <= peaks.first(6).max + 256)
