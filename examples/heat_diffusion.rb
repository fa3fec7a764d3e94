# frozen_string_literal: true

# Lets hot spots spread over a plate whose edge is kept cold, and checks the result against the exact solution.
#   ruby -I lib examples/heat_diffusion.rb [SIDE] [FILE]

require "gpuarr"

SIDE = Integer(ARGV.fetch(0, 768))
FILE = ARGV.fetch(1, "heat.png")
RATE = 0.2 # the scheme is stable up to 0.25
STEPS = (SIDE**2 / 160.0).ceil
SPOTS = [[0.35, 0.33, 1.0], [0.4, 0.66, 0.7], [0.67, 0.47, 0.85]].freeze # row, column and heat

# On an endless plate a bell-shaped spot keeps its shape and its heat, and its variance grows steadily.
def exact(step)
  variance = (SIDE / 16.0)**2 + 2 * RATE * step
  rows = Gpuarr::DFloat.new(SIDE, 1).seq
  columns = rows.transpose
  SPOTS.sum do |row, column, heat|
    distances = (rows - row * SIDE)**2 + (columns - column * SIDE)**2
    Gpuarr::NMath.exp(distances / (-2 * variance)) * (heat * SIDE**2 / variance)
  end
end

plate = Gpuarr::DFloat.zeros(SIDE, SIDE)
inner = plate[1...-1, 1...-1] # views: they follow the plate as it changes
neighbours = [plate[...-2, 1...-1], plate[2.., 1...-1], plate[1...-1, ...-2], plate[1...-1, 2..]]
inner.store(exact(0)[1...-1, 1...-1])

1.upto(STEPS) do |step|
  inner.store(inner + (neighbours.reduce(:+) - inner * 4) * RATE) # one pass over the plate
  puts format("step %5d of %d: the hottest point is at %.2f", step, STEPS, plate.max) if step * 5 % STEPS < 5
end

Gpuarr.save(FILE, plate)
error = (plate - exact(STEPS)).abs.max / plate.max
puts format("wrote %s; it is within %.3f%% of the exact solution", FILE, error * 100)
abort "The plate is more than 0.5% from the exact solution." unless error < 0.005
