# frozen_string_literal: true

# What `rake conformance:record` runs.

require_relative "recording"

root = File.expand_path("../..", __dir__)
seed = Integer(ENV.fetch("SEED", 1))
# Other seeds go elsewhere, since corrections.json names the cases of the first.
folder = ENV.fetch("OUT") { File.join(root, seed == 1 ? "spec/fixtures/conformance" : "tmp/conformance") }
log_path = File.join(root, "tmp/dropped_cases.tsv")

$stdout.sync = true
FileUtils.mkdir_p(File.dirname(log_path))
File.open(log_path, "w") do |log|
  log.sync = true
  Recorder::Recording.new(seed:, folder:, log:).write(ENV["AREAS"]&.split(",") || Recorder::Area.definitions.keys)
end
File.write(File.join(folder, "numo-api.txt"), Recorder::Api.listing)
puts "The cases are in #{folder}, and those that were dropped in #{log_path}."
