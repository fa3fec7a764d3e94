# frozen_string_literal: true

# Measures the area of the Mandelbrot set. Each point loops until it escapes, which array expressions cannot say.
#   ruby -I lib examples/custom_kernel.rb [SIDE]

require "gpuarr"

SIDE = Integer(ARGV.fetch(0, 4096))
LIMIT = 2000
KNOWN_AREA = 1.5066

ESCAPE_TIME = Gpuarr::ElementwiseKernel.new("T re, T im, Int32 limit", "Int32 turns", <<~CUDA, name: "escape_time")
  T x = 0, y = 0;
  while (turns < limit && x * x + y * y <= 4) {
      const T next = x * x - y * y + re;
      y = 2 * x * y + im;
      x = next;
      ++turns;
  }
CUDA

def escape_time(re, im)
  x = y = 0.0
  turns = 0
  while turns < LIMIT && x * x + y * y <= 4
    x, y = x * x - y * y + re, 2 * x * y + im
    turns += 1
  end
  turns
end

if Gpuarr.device != :cuda
  puts "This example is CUDA code and needs a GPU, but gpuarr is using the CPU."
  exit
end

step = 2.5 / SIDE
across = Gpuarr::DFloat.new(SIDE).seq(-2 + step / 2, step)
down = Gpuarr::DFloat.new(SIDE, 1).seq(-1.25 + step / 2, step)
turns = ESCAPE_TIME.call(across, down, LIMIT) # a row and a column, broadcast to a square
area = turns.eq(LIMIT).count_true * step**2
puts format("area %.4f from %d points on %s", area, turns.size, Gpuarr.device_name)

random = Random.new(1)
samples = Array.new(500) { [random.rand(SIDE), random.rand(SIDE)] }
wrong = samples.count { |row, column| turns[row, column] != escape_time(across[column], down[row]) }
abort "#{wrong} sampled points differ from plain Ruby." unless wrong.zero?
abort "The area should be near #{KNOWN_AREA}." unless (area - KNOWN_AREA).abs < 0.01 + 5.0 / SIDE
puts "#{samples.size} sampled points agree with plain Ruby."
