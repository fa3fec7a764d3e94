# frozen_string_literal: true

# Draws the Mandelbrot set, and checks its area against the known 1.5066.
#   ruby -I lib examples/mandelbrot.rb [WIDTH] [FILE]

require "gpuarr"

WIDTH = Integer(ARGV.fetch(0, 1600))
HEIGHT = WIDTH * 3 / 4
FILE = ARGV.fetch(1, "mandelbrot.png")
ITERATIONS = 400
PIXEL = 3.4 / WIDTH

# A row and a column, which broadcast to the whole plane.
real = Gpuarr::SFloat.new(1, WIDTH).seq(-2.4, PIXEL)
imaginary = Gpuarr::SFloat.new(HEIGHT, 1).seq(-PIXEL * (HEIGHT - 1) / 2, PIXEL)
x, y, age = Array.new(3) { Gpuarr::SFloat.zeros(HEIGHT, WIDTH) }

# Several turns of this loop fuse into one kernel.
1.upto(ITERATIONS) do |turn|
  x, y = x * x - y * y + real, x * y * 2 + imaginary
  age += x * x + y * y < 4
  puts format("turn %3d: %.2f%% still bounded", turn, age.eq(turn).count * 100.0 / age.size) if (turn % 80).zero?
end

inside = age.eq(ITERATIONS)
Gpuarr.save(FILE, Gpuarr.where(inside, 0, Gpuarr::NMath.log(age + 1)))
area = inside.count * PIXEL**2
puts format("wrote %s; the set's area is %.4f", FILE, area)
abort "The area is more than 3% from 1.5066." unless (area / 1.5066 - 1).abs < 0.03
