# frozen_string_literal: true

require "fileutils"
require "zlib"
require_relative "api"
require_relative "area"
require_relative "audit"
require_relative "isolation"
require_relative "oracle"
Dir.glob("#{__dir__}/areas/*.rb").each { require _1 }

module Recorder
  # Writes the conformance cases, with the real Numo as the oracle.
  #
  # Each candidate snippet runs in two processes: in opposite orders, over different stale memory, and the second time
  # under Audit. It is kept only if both agree and the audit finds nothing.
  class Recording
    # +log+ gets a line for each candidate that is dropped, with the reason.
    def initialize(seed:, folder:, log:)
      @seed = seed
      @folder = folder
      @log = log
    end

    def write(areas)
      FileUtils.mkdir_p(@folder)
      areas.each do |area|
        candidates = Area.new(area, Zlib.crc32("#{@seed}/#{area}")).candidates
        lines = sound_cases(area, candidates).map.with_index(1) do |(code, want), number|
          "#{JSON.generate({ id: "#{area}-#{@seed}-#{number}", code:, want: })}\n"
        end
        File.write(File.join(@folder, "#{area}.jsonl"), lines.join)
        puts format("%-14s %5d kept %4d dropped", area, lines.size, candidates.size - lines.size)
      end
    end

    private

    def sound_cases(area, candidates)
      codes = candidates.keys
      plain = Isolation.new(fill_byte: 0x5a).map(codes) { Oracle.evaluate(_1) }
      audited = Isolation.new(fill_byte: 0xa5) { Audit.install }
                         .map(codes.reverse) { |code| Audit.watch { Oracle.evaluate(code) } }
      codes.zip(plain, audited.reverse).filter_map do |code, want, again|
        reason = flaw(want, raises: candidates[code]) || disagreement(want, again)
        @log.puts [area, reason.tr("\n", " "), code, JSON.generate(want)].join("\t") if reason
        [code, want.is_a?(Hash) ? want.except("message") : want] unless reason
      end
    end

    def flaw(result, raises:)
      error = tag(result, "raise")
      return "crash" if tag(result, "crash")
      return "unexpected #{error} (#{result["message"]})" if error && !raises
      return "no error" if raises && !error

      # Numo casts a complex array to RObject by storing the whole array in every element.
      "arrays nested in an RObject" if JSON.generate(result).include?('"values":[{"narray"')
    end

    def disagreement(plain, audited)
      return "audit: #{audited["audit"]}" if tag(audited, "audit")

      error = tag(plain, "raise")
      "unstable" unless error ? error == tag(audited, "raise") : plain.eql?(audited)
    end

    def tag(result, key) = (result[key] if result.is_a?(Hash))
  end
end
