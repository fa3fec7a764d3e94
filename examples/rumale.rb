# frozen_string_literal: true

# Runs Rumale, a machine-learning library written for Numo, on gpuarr: it scales, projects and classifies points.
#   ruby -I lib examples/rumale.rb [POINTS]

require "gpuarr/numo" # before anything that requires Numo

GEMS = %w[rumale-preprocessing rumale-decomposition rumale-naive_bayes].freeze

begin
  require "rumale/dataset"
  GEMS.each { require _1.tr("-", "/") }
rescue LoadError => e
  raise unless e.path&.start_with?("rumale/")

  puts "This example needs Rumale: gem install #{GEMS.join(" ")}"
  exit
end

POINTS = Integer(ARGV.fetch(0, 200_000))

# From here on, this is ordinary Rumale and Numo code.
samples, labels = Rumale::Dataset.make_blobs(POINTS, 20, centers: 5, cluster_std: 4.0, random_seed: 1)
puts "made #{POINTS} points in a #{samples.class}, which is gpuarr's on #{Gpuarr.device}"

scaled = Rumale::Preprocessing::StandardScaler.new.fit_transform(samples)
projected = Rumale::Decomposition::PCA.new(n_components: 4, solver: "fpt", random_seed: 1).fit_transform(scaled)
puts "projected them onto #{projected.shape[1]} components"

training = 0...(POINTS * 4 / 5)
held_out = training.end..-1
model = Rumale::NaiveBayes::GaussianNB.new.fit(projected[training, true], labels[training])
accuracy = model.score(projected[held_out, true], labels[held_out])
puts format("naive Bayes classifies %.1f%% of the held-out points right", accuracy * 100)
abort "The model is right less than 95% of the time." unless accuracy > 0.95
