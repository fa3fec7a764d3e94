# frozen_string_literal: true

require "json"

module Sharding
  # Deals the examples out to several rspec processes like cards, and prints one summary.
  class Runner
    FAILURES_IN_FULL = 40
    LINES_PER_FAILURE = 80
    PROGRESS_SECONDS = 10
    CHATTER = /\A\s*(Run options|All examples were filtered|No examples found)/

    # What one process has reported so far.
    Shard = Struct.new(:pid, :pipe, :planned, :running, :summarized)

    def initialize(jobs:, arguments: [], time_limit: nil)
      @jobs = jobs
      @arguments = arguments
      @time_limit = time_limit
      @results = []
      @problems = []
    end

    # Whether every example ran and none failed.
    def run
      @started = now
      @shards = Array.new(@jobs) { start(_1) }
      wait_for(@shards.map { |shard| Thread.new { follow(shard) } })
      summarize
      @problems.empty? && with_status("failed").empty? && @results.any?
    end

    private

    def start(index)
      reader, writer = IO.pipe
      command = [RbConfig.ruby, Gem.bin_path("rspec-core", "rspec"), "--require", File.join(__dir__, "worker.rb"),
                 "--format", "Sharding::Worker", "--out", "/dev/fd/3", *@arguments]
      Shard.new(spawn({ "SPEC_SHARD" => "#{index}/#{@jobs}" }, *command, 3 => writer), reader, 0)
    ensure
      writer.close
    end

    def follow(shard)
      shard.pipe.each_line { |line| record(shard, JSON.parse(line, symbolize_names: true)) if line.end_with?("\n") }
      status = Process.wait2(shard.pid).last
      shard.pid = nil
      @problems << "A process ended (#{status}) in #{shard.running || "start-up"}" unless shard.summarized
    end

    def record(shard, report)
      case report
      in { event: "start", count: } then shard.planned = count
      in { event: "example", id: } then shard.running = id
      in { event: "message", text: } then puts text unless text.match?(CHATTER)
      in { event: "summary", errors: }
        shard.summarized = true
        @problems << "#{errors} errors occurred outside of examples" if errors.positive?
      else @results << report
      end
    end

    def wait_for(threads)
      shown = 0
      until threads.all? { _1.join(0.1) }
        @shards.filter_map(&:pid).each { Process.kill(:KILL, _1) } if @time_limit && elapsed > @time_limit
        next if elapsed < shown + PROGRESS_SECONDS

        shown = elapsed
        puts format("%4.0f s: %d of %d examples, %d failed", shown, @results.size, planned, with_status("failed").size)
        $stdout.flush
      end
    end

    def summarize
      failed, pending = %w[failed pending].map { with_status(_1) }
      pending.map { _1[:text] }.tally.each { |reason, count| puts "Skipped #{count}: #{reason}" }
      failed.first(FAILURES_IN_FULL).each { puts _1[:text].lines.first(LINES_PER_FAILURE) }
      puts "", rerun_command(failed) if failed.any?
      puts "", *@problems.uniq, *slowest
      puts "#{planned - @results.size} examples did not run" if planned > @results.size
      puts format("Finished in %.1f seconds in %d processes", elapsed, @jobs)
      puts "#{@results.size} examples, #{failed.size} failures#{", #{pending.size} pending" if pending.any?}"
    end

    def rerun_command(failed)
      by_file = failed.map { _1[:id].match(/\A(.*)\[(.*)\]\z/).captures }.group_by(&:first)
      "rspec #{by_file.map { |file, ids| "'#{file}[#{ids.map(&:last).sort.join(",")}]'" }.join(" ")}"
    end

    def slowest = @results.max_by(3) { _1[:seconds] }.map { format("Slowest: %.1f s %s", _1[:seconds], _1[:id]) }

    def with_status(status) = @results.select { _1[:event] == status }

    def planned = @shards.sum(&:planned)

    def elapsed = now - @started

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  end
end
