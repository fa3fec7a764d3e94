# frozen_string_literal: true

require_relative "support/programs/program"

# PROGRAMS scales the number of programs, and SEED is the seed of the first.
RSpec.describe "Random programs" do
  count = Integer(ENV.fetch("PROGRAMS", EngineHelpers.cuda? ? 40 : 600))
  first = Integer(ENV.fetch("SEED", 1))

  # Most are tiny, to be many. The others span several tiles, on both sides of the size up to which work is eager.
  def options_for(seed)
    return { statements: 25, sizes: 600..2500 } if (seed % 12).zero?

    { statements: seed.even? ? 20 : 50, sizes: 4..60 }
  end

  def report(seed, mode, program)
    smallest = program.shrink
    "PROGRAMS=1 SEED=#{seed}, with fusion #{mode}: #{smallest.complaint || program.complaint}\n\n" \
      "#{Programs::Session::PRELUDE}Gpuarr.fusion = :#{mode}\n#{smallest}"
  end

  (first...first + count).each do |seed|
    it "program #{seed} reads what the plain-Ruby model reads" do
      program = Programs::Program.generate(seed, **options_for(seed))
      fusion_modes.each do |mode|
        with_fusion(mode) { expect(program.complaint).to be_nil, -> { report(seed, mode, program) } }
      end
    end
  end
end
