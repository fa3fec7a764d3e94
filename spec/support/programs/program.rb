# frozen_string_literal: true

require_relative "model"
require_relative "session"
require_relative "generator"
require_relative "large_generator"

module Programs
  # Lines of Ruby that must read the same values from gpuarr as from an oracle: the model, or gpuarr unfused.
  class Program
    SHRINK_SECONDS = 15

    attr_reader :lines

    def initialize(lines, oracle:)
      @lines = lines
      @oracle = oracle
    end

    def to_s = lines.join("\n")

    # Nil, or the first difference from the oracle.
    def complaint
      wanted = expected
      session = Session.new(Gpuarr)
      error = attempt { session.run(to_s) }
      want, got = wanted.zip(session.readings).find { |model, ours| ours && !model.matched_by?(ours) }
      return "reading #{wanted.index { _1.equal?(want) } + 1} is wrong\n  want: #{want}\n   got: #{got}" if want

      "#{error.inspect} at #{error.backtrace.grep(/\Aprogram:/).first}" if error
    end

    # A part of this failing program that still fails.
    def shrink
      deadline = Time.now + SHRINK_SECONDS
      [16, 4, 1, 1].reduce(self) do |smallest, run|
        (smallest.lines.size - run).step(0, -run).reduce(smallest) do |best, first|
          candidate = Program.new(best.lines.take(first) + best.lines.drop(first + run), oracle: @oracle)
          Time.now < deadline && candidate.valid? && candidate.complaint ? candidate : best
        end
      end
    end

    def valid? = !attempt { expected }

    private

    def expected
      @expected ||= EngineHelpers.with_fusion(:off) { Session.new(@oracle).tap { _1.run(to_s) }.readings }
    end

    def attempt
      yield
      nil
    rescue StandardError => e
      e
    end
  end
end
