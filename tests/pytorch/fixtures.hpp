// The matrices that generate.py wrote.
#pragma once

#include <Eigen/Core>

#include <fstream>
#include <map>
#include <stdexcept>
#include <string>

inline const Eigen::MatrixXd& fixture(const std::string& name) {
  static const auto all = [] {
    std::map<std::string, Eigen::MatrixXd> read;
    std::ifstream file(MANYNETS_TESTS_DIR "/pytorch/fixtures.txt");
    std::string word;
    for (Eigen::Index rows = 0, columns = 0; file >> word >> rows >> columns;) {
      Eigen::MatrixXd& matrix = read[word] = Eigen::MatrixXd(rows, columns);
      for (Eigen::Index i = 0; i < matrix.size() && file >> word; ++i) {
        matrix(i / columns, i % columns) = std::stod(word);  // A stream does not read "nan".
      }
    }
    return read;
  }();
  if (!all.contains(name)) throw std::runtime_error("fixtures.txt lacks " + name);
  return all.at(name);
}
