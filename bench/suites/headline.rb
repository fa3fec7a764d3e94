# frozen_string_literal: true

require_relative "../harness/suite"
require_relative "../harness/chart"
require_relative "../workloads/primitives"

module Bench
  # The 29 workloads, beside the peers and the H100 targets.
  class Headline < Suite
    TARGETS = File.readlines(File.expand_path("../h100_targets.tsv", __dir__)).drop(2)
                  .to_h { |line| line.split.then { |name, target| [name, Integer(target)] } }.freeze
    TARGET_LOG2_N = 26
    SINGLE_STEP = Primitives.public_instance_methods.map(&:to_s).freeze
    EAGER_PEERS = %w[numo numpy cupy torch].freeze

    private

    def log2_n
      Integer(@options.fetch("LOG2_N") { cuda? ? TARGET_LOG2_N : 24 }).tap do |value|
        abort "LOG2_N must be at least 16, not #{value}" if value < 16
      end
    end

    def facts = super.merge("LOG2_N" => log2_n.to_s)

    def measure
      cases = choose("ONLY", TARGETS.keys).map do |name|
        { name:,
          ruby: { setup: "job = Workload.new(:#{name}, 2**#{log2_n})", work: "job.call", bytes: "job.bytes",
                  check: "job.right?" },
          python: { setup: "job = workloads.prepare(lib, '#{name}', 2**#{log2_n})", work: "job()" } }
      end
      others = peers(cuda? ? %w[cupy torch torch-compile jax] : %w[numo numpy numexpr])
      # The warm-up lets pools fill, and placement move repeated work to the GPU.
      time_on([ours, *others], cases, seconds: 0.3, warm_up: 0.4)
    end

    def report(results)
      targets = results.facts.values_at("device", "LOG2_N") == ["cuda", TARGET_LOG2_N.to_s] ? TARGETS : {}
      header = ["microseconds", "gpuarr", "TB/s", "first call, ms", "H100 target", "over target"]
      table([*header, *results.peers, "speed-up"], results.names.map { line(results, _1, targets[_1]) })
      means(results, targets)
      File.write(@options["CHART"], Chart.new(results).to_svg) if @options["CHART"]
    end

    def line(results, name, target)
      time = results.time(name)
      [name, time, time && (results[name].bytes / time / 1e6), results[name]&.first_ms, target,
       time && target && (time / target), *results.peers.map { results.time(name, _1) },
       results.speedup(name, results.peers)]
    end

    def means(results, targets)
      groups = results.peers.to_h { [_1, [_1]] }
      groups.merge!("best eager peer" => EAGER_PEERS, "best peer" => results.peers) if results.peers.size > 1
      sets = [results.names, results.names - SINGLE_STEP]
      rows = groups.map do |label, peers|
        [label, results.names.count { results.speedup(_1, peers) }, *sets.map { results.mean_speedup(peers, _1) }]
      end
      rows << ["H100 target", *target_means(results, targets, sets)] if targets.any?
      table(["geometric mean speed-up over", "rows", "all", "multi-step"], rows) if rows.any?
    end

    def target_means(results, targets, sets)
      ratios = sets.map { |names| names.filter_map { results.time(_1) && (targets[_1] / results.time(_1)) } }
      [ratios.first.size, *ratios.map { Results.geometric_mean(_1) }]
    end
  end
end
