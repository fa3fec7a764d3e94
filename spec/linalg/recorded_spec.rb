# frozen_string_literal: true

require "json"
require_relative "../support/matrices"

RSpec.describe "Gpuarr::Linalg beside NumPy and SciPy" do
  include Matrices

  lines = %w[numpy scipy].flat_map { File.readlines("#{__dir__}/../fixtures/linalg/#{_1}.jsonl") }
  lines.map { JSON.parse(_1) }.each_with_index do |row, number|
    it "agrees in #{row["method"]} #{row["options"]} (case #{number})" do
      [[Gpuarr::DFloat, Gpuarr::DComplex], [Gpuarr::SFloat, Gpuarr::SComplex]].each do |types|
        arguments = [*row["leading"], *row["arguments"].map { recorded(_1, *types) }]
        results = la.public_send(row["method"], *arguments, **row["options"].transform_keys(&:to_sym))
        results = [results] unless results.is_a?(Array)

        expect(results.size).to eq(row["results"].size)
        expect(results.grep(Gpuarr::NArray).map(&:class) - [Gpuarr::Int32] - types).to be_empty
        results.zip(row["results"]) { |ours, theirs| expect_close(ours, recorded(theirs), types.first) }
      end
    end
  end
end
