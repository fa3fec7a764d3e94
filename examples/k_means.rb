# frozen_string_literal: true

# Clusters points by k-means, and checks that it finds the centres that they were scattered around.
#   ruby -I lib examples/k_means.rb [POINTS]

require "gpuarr"

POINTS = Integer(ARGV.fetch(0, 1_000_000))
CLUSTERS = 8
DIMENSIONS = 16

# From each point to each centre. The points x centres x dimensions differences are never stored.
def squared_distances(points, centres) = ((points[true, :new, true] - centres)**2).sum(axis: 2)

# Each new centre is the point that is farthest from those so far.
def spread_out_centres(points)
  chosen = [0]
  chosen << squared_distances(points, points[chosen, true]).min(axis: 1).argmax until chosen.size == CLUSTERS
  points[chosen, true].dup
end

Gpuarr::NArray.srand(1)
truth = Gpuarr::SFloat.new(CLUSTERS, DIMENSIONS).rand(-5, 5)
points = truth[Gpuarr::Int32.new(POINTS).rand(CLUSTERS), true] + Gpuarr::SFloat.new(POINTS, DIMENSIONS).rand_norm
centres = spread_out_centres(points)

1.upto(100) do |round|
  distances = squared_distances(points, centres)
  members = Gpuarr::SFloat.cast(distances.argmin(axis: 1).eq(Gpuarr::Int32.new(CLUSTERS, 1).seq))
  means = members.dot(points) / members.sum(axis: 1, keepdims: true)
  moved = (means - centres).abs.max
  centres = means
  puts format("round %d: mean squared distance %.3f, centres moved by %.4f", round, distances.min(axis: 1).mean, moved)
  break if moved < 1e-4
end

# The mean of n points strays from their centre by about sqrt(DIMENSIONS / n).
miss = Math.sqrt(squared_distances(truth, centres).min(axis: 1).max)
puts format("every true centre is within %.4f of one that was found", miss)
abort "A centre was missed." unless miss < 3 * Math.sqrt(DIMENSIONS * CLUSTERS.fdiv(POINTS))
