# frozen_string_literal: true

module Gpuarr
  class Doctor
    # Small jobs with known answers, one for each kind of kernel and each library.
    module SelfCheck
      # Large enough for several threads and blocks, and for a product to go to cuBLAS.
      SIDE = 256
      COUNT = SIDE * SIDE

      # Each gets the numbers from 0 up, and gives what gpuarr computes and what it should.
      CHECKS = {
        "arithmetic" => ->(x) { [(x * 2 + 1).sum, COUNT**2] },
        "math functions" => ->(x) { [NMath.exp(NMath.log(x + 1)).round.to_a, (1..COUNT).to_a] },
        "masks" => ->(x) { [x[(x % 3).eq(0)].to_a, 0.step(COUNT - 1, 3).to_a] },
        "sort" => ->(x) { [(x * 7 % COUNT).sort.to_a, (0...COUNT).to_a] },
        "cumsum" => ->(x) { [x.cumsum[-1], (0...COUNT).sum] },
        "dot" => lambda do |x|
          rows = (0...COUNT).each_slice(SIDE)
          [x.reshape(SIDE, SIDE).dot(DFloat.ones(SIDE, SIDE))[true, -1].to_a, rows.map(&:sum)]
        end,
        "Linalg" => lambda do |x|
          [Linalg.solve(DFloat.eye(SIDE) + 1, x[0...SIDE] + (0...SIDE).sum).round.to_a, (0...SIDE).to_a]
        end,
        "FFT" => ->(x) { [FFT.fft(x)[COUNT / 2].real.round, -COUNT / 2] }
      }.freeze

      # @param device [:cpu, :cuda]
      # @return [Array<String>] what went wrong
      def self.failures(device)
        CHECKS.filter_map do |name, check|
          actual, expected = Gpuarr.with_device(device) { check.call(DFloat.new(COUNT).seq) }
          "#{name} gave a wrong result on #{device}" unless actual == expected
        rescue Error => e
          e.message
        end
      end
    end
    private_constant :SelfCheck
  end
end
